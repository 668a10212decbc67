rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 5m
tests:
  # Ten rows a minute. After six hours, half of them have a new district and lose their age, and the disk fills.
  - interval: 5m
    input_series:
      - {series: 'rowcast_rows_total{model="rent",version="1",strategy="blend"}', values: 0+50x120}
      - {series: 'rowcast_out_of_range_total{model="rent",version="1",feature="district"}', values: 0x72 25+25x47}
      - {series: 'rowcast_out_of_range_total{model="rent",version="1",feature="area"}', values: 0+1x120}
      - {series: 'rowcast_unseen_total{model="rent",version="1",feature="district"}', values: 0x72 25+25x47}
      - {series: 'rowcast_imputed_total{model="rent",version="1",feature="age"}', values: 0x72 25+25x47}
      - {series: 'rowcast_imputed_total{model="rent",version="1",feature="garden"}', values: 0+40x120}
      - {series: 'rowcast_dropped_records_total{model="rent"}', values: 0x72 50+50x47}
      # Every row of this model is unusual, but it has too few to tell.
      - {series: 'rowcast_rows_total{model="quiet",version="1",strategy="blend"}', values: 0+1x120}
      - {series: 'rowcast_unseen_total{model="quiet",version="1",feature="shop"}', values: 0+1x120}
    alert_rule_test:
      - {eval_time: 5h, alertname: RowcastValuesOutOfRange}
      - {eval_time: 5h, alertname: RowcastUnseenCategories}
      - {eval_time: 5h, alertname: RowcastMoreBlanks}
      - {eval_time: 5h, alertname: RowcastDroppingRecords}
      - eval_time: 8h
        alertname: RowcastValuesOutOfRange
        exp_alerts:
          - exp_labels: {severity: warning, model: rent, feature: district}
            exp_annotations: {summary: district of rent is often outside what training saw. Run rowcast drift.}
      - eval_time: 8h
        alertname: RowcastUnseenCategories
        exp_alerts:
          - exp_labels: {severity: warning, model: rent, feature: district}
            exp_annotations: {summary: district of rent often has a new category. Run rowcast drift.}
      - eval_time: 8h
        alertname: RowcastMoreBlanks
        exp_alerts:
          - exp_labels: {severity: warning, model: rent, feature: age}
            exp_annotations: {summary: age of rent is blank more often than it was. Check its callers.}
      - eval_time: 8h
        alertname: RowcastDroppingRecords
        exp_alerts:
          - exp_labels: {severity: critical, model: rent}
            exp_annotations: {summary: Answers of rent are missing from the record. Its disk is full or slow.}
