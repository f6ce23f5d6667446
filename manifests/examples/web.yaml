# A web server with no Eureka client. The label on its Service lists it as the app WEB.
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    eurekapeer.io/export: "true"
spec:
  selector: {app: web}
  ports:
    - {port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: busybox:stable
          command: [/bin/sh, -c]
          args: ['echo "hello from $HOSTNAME" >/tmp/index.html && exec httpd -f -p 8080 -h /tmp']
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 1
