# Example alerts for Prometheus: name this file under `rule_files`. The thresholds are starting points.
groups:
  - name: rowcast
    rules:
      - record: model:rowcast_rows:rate1h
        expr: sum by (model) (rate(rowcast_rows_total[1h]))

      # Shares of fewer than 100 rows an hour are mostly chance, so the next three alerts wait for that many.
      # Dates move out of range by themselves: exclude yours from the first, as with feature!="sold".
      - alert: RowcastValuesOutOfRange
        expr: >
          sum by (model, feature) (rate(rowcast_out_of_range_total[1h]))
          / on (model) group_left () (model:rowcast_rows:rate1h > 100 / 3600) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feature }} of {{ $labels.model }} is often outside what training saw. Run rowcast drift."

      - alert: RowcastUnseenCategories
        expr: >
          sum by (model, feature) (rate(rowcast_unseen_total[1h]))
          / on (model) group_left () (model:rowcast_rows:rate1h > 100 / 3600) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feature }} of {{ $labels.model }} often has a new category. Run rowcast drift."

      # Some features are always often blank, so this looks for a rise on the week before.
      - record: feature:rowcast_imputed:share1h
        expr: >
          sum by (model, feature) (rate(rowcast_imputed_total[1h]))
          / on (model) group_left () (model:rowcast_rows:rate1h > 100 / 3600)
      - alert: RowcastMoreBlanks
        expr: feature:rowcast_imputed:share1h - avg_over_time(feature:rowcast_imputed:share1h[7d]) > 0.2
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.feature }} of {{ $labels.model }} is blank more often than it was. Check its callers."

      - alert: RowcastDroppingRecords
        expr: sum by (model) (increase(rowcast_dropped_records_total[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Answers of {{ $labels.model }} are missing from the record. Its disk is full or slow."
