# options: {addons: [calico, metrics-server]}
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: calico-node}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}} # expect: Burstable
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-server, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: metrics-server}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {limits: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: coredns}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
