# Prometheus alert rules. Each aggregates over the peers of a job, so that a mesh sends one alert.
groups:
  - name: eurekapeer
    rules:
      # The other alerts cannot fire if no target can be scraped.
      - alert: EurekaDown
        expr: >-
          max by (namespace, job)
          (last_over_time(eureka_ready[1d]) or last_over_time(eureka_operator_leader[1d]))
          unless max by (namespace, job) (up) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} can be scraped.
          description: All replicas are down, or Prometheus cannot reach them. Check their pods.
      - alert: EurekaNotServing
        expr: max by (namespace, job) (eureka_ready - eureka_restart_wait) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No peer of {{ $labels.job }} serves lists.
          description: Clients use their cached lists. The dashboard shows why the peers withhold theirs.
      - alert: EurekaAppHasNoInstanceUp
        expr: max by (namespace, job, app) (eureka_app_instances{status="UP"}) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} has no UP instance in {{ $labels.job }}."
          description: The app's dashboard page shows the cause. A removed app's metric expires after an hour.
      - alert: EurekaSelfPreservation
        expr: max by (namespace, job) (eureka_self_preservation) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Many clients of {{ $labels.job }} have stopped sending heartbeats.
          description: Self-preservation suspends eviction. Check the network, or end self-preservation on the dashboard.
      - alert: EurekaPeerUnreachable
        expr: max by (namespace, job) (eureka_peers{state="unreachable"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A peer of {{ $labels.job }} cannot reach another.
          description: The dashboard names the peer and the cause.
      - alert: EurekaPeersDisagree
        expr: max by (namespace, job) (eureka_peer_agreement_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The peers of {{ $labels.job }} have listed different instances for minutes.
          description: Compare them with `eurekactl diff`.
      - alert: EurekaLinkDown
        expr: min by (namespace, job, link) (eureka_link_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A peer of {{ $labels.job }} cannot fetch its link {{ $labels.link }}.
          description: The link's last list is retained for 15 minutes by default. The dashboard shows the cause.
      # Issuers renew when a third of the validity period remains, which can be less than a day.
      - alert: EurekaCertificateExpires
        expr: >-
          max by (namespace, job) (
          (eureka_tls_certificate_expiry_timestamp_seconds - time() < 21 * 86400)
          < (eureka_tls_certificate_expiry_timestamp_seconds
          - eureka_tls_certificate_start_timestamp_seconds) / 5)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.job }} has expired or expires soon.
          description: Renew the certificate. The peers load the new one without a restart.
      - alert: EurekaWebhookLosesEvents
        expr: sum by (namespace, job) (increase(eureka_webhook_events_dropped_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A webhook of {{ $labels.job }} is losing events.
          description: The log of the oldest peer names the webhook and the cause.
      - alert: EurekaStateNotSaved
        expr: >-
          sum by (namespace, job) (increase(eureka_state_errors_total[15m])) > 0
          or sum by (namespace, job) (increase(eureka_operator_state_errors_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Overrides of {{ $labels.job }} might not survive a restart.
          description: The operator's log shows the cause.
      - alert: EurekaOperatorHasNoLeader
        expr: max by (namespace, job) (eureka_operator_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} holds the lease.
          description: Exported instances are not updated, and expire after 70 minutes. Check the operator's log.
