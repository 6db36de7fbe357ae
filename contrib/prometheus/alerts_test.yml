# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: ibdoctor_finding_info{instance="head", id="link-ber-1", rule="link-ber", severity="critical", title="a to b is bad"}
        values: 1x5
      - series: ibdoctor_finding_info{instance="head", id="link-errors-2", rule="link-errors", severity="warning", title="c"}
        values: 1x60
      - series: ibdoctor_scan_timestamp_seconds{instance="head"}
        values: 0x70
      - series: ibdoctor_scan_complete{instance="head"}
        values: 0x15 1x14 0x40
    alert_rule_test:
      - alertname: InfiniBandCriticalFinding
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: head, id: link-ber-1, rule: link-ber, severity: critical}
            exp_annotations:
              summary: a to b is bad
              description: "For the repair, run: ibdoctor explain link-ber-1"
      - {alertname: InfiniBandCriticalFinding, eval_time: 30m, exp_alerts: []}
      - {alertname: InfiniBandScanStale, eval_time: 59m, exp_alerts: []}
      - alertname: InfiniBandScanStale
        eval_time: 62m
        exp_alerts:
          - exp_labels: {instance: head, severity: warning}
            exp_annotations: {summary: The fabric has not been scanned from head for over an hour}
      - {alertname: InfiniBandScanIncomplete, eval_time: 15m, exp_alerts: []}
      - alertname: InfiniBandScanIncomplete
        eval_time: 55m
        exp_alerts:
          - exp_labels: {instance: head, severity: warning}
            exp_annotations: {summary: "Scans from head are incomplete, so faults may go unseen"}
      - {alertname: InfiniBandScanMissing, eval_time: 65m, exp_alerts: []}
  - interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: InfiniBandScanMissing
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No ibdoctor scan reaches Prometheus}
