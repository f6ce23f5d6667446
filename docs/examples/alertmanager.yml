route:
  receiver: platform
  group_by: [alertname, namespace, job]
receivers:
  - name: platform
    email_configs:
      - to: platform@example.com
        from: alerts@example.com
        smarthost: smtp.example.com:587
        auth_username: alerts@example.com
        auth_password_file: /etc/alertmanager/smtp-password
        send_resolved: true
