# options: {cpu: 250m}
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
        resources: {requests: {cpu: 200m}} # expect: 300m cpu on w1
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: nodelocaldns, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: nodelocaldns}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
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
        resources: {requests: {cpu: 2, memory: 4Gi}}
---
apiVersion: v1
kind: Node
metadata:
  name: w1
  labels:
    kubernetes.io/hostname: w1
    kubernetes.io/os: linux
