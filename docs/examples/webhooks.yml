eurekapeer.webhooks:
  slack:
    url: ${SLACK_WEBHOOK_URL}
    events: [evicted, self-preservation-on, self-preservation-off, peer-lost, peer-back]
    template: '{"text": "{{markup}}"}'
  dingtalk:
    url: ${DINGTALK_WEBHOOK_URL} # with its access_token
    dingtalk-secret: ${DINGTALK_SECRET}
    events: [cancelled, evicted]
    apps: [ORDERS, PAY-*]
    template: '{"msgtype": "text", "text": {"content": "Eureka: {{text}}"}}'
