apiVersion: 1
providers:
  - name: maskwire
    type: file
    options: {path: /etc/grafana/dashboards}
