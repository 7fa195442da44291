enable_dns_autoscaler: false
coredns_replicas: 0
