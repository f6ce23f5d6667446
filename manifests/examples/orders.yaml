# A stock Spring Cloud service, which registers itself. hack/spring-image builds the image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders}
    spec:
      containers:
        - name: orders
          image: localhost/spring-client:dev
          args: [--spring.application.name=orders]
          # The client Secret has all the connection settings.
          envFrom:
            - secretRef: {name: eureka-client}
---
# GET /seen shows the service's own view of the registry.
apiVersion: v1
kind: Service
metadata:
  name: orders
spec:
  selector: {app: orders}
  ports:
    - {port: 80, targetPort: 8080}
