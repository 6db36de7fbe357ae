groups:
  - name: ibdoctor
    rules:
      - alert: InfiniBandCriticalFinding
        # By id and not by title: a title holds figures, and each new one would be a new alert.
        expr: max by (job, instance, id, rule) (ibdoctor_finding_info{severity="critical"})
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ with printf "ibdoctor_finding_info{id='%s'}" $labels.id | query }}{{ . | first | label "title" }}{{ end }}
          description: "For the repair, run: ibdoctor explain {{ $labels.id }}"

      # Three missed runs of the shipped timer. A scan that cannot run leaves the last file in place.
      - alert: InfiniBandScanStale
        expr: time() - ibdoctor_scan_timestamp_seconds > 3600
        labels:
          severity: warning
        annotations:
          summary: "The fabric has not been scanned from {{ $labels.instance }} for over an hour"

      - alert: InfiniBandScanMissing
        expr: absent(ibdoctor_scan_timestamp_seconds)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "No ibdoctor scan reaches Prometheus"

      # Longer than the timer's period, so that one failed tool run wakes nobody.
      - alert: InfiniBandScanIncomplete
        expr: ibdoctor_scan_complete == 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "Scans from {{ $labels.instance }} are incomplete, so faults may go unseen"
