apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: coredns}}
    spec: # expect: spot node cheap
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns-secondary, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: coredns-secondary}}
    spec:
      nodeSelector: {pool: steady}
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: v1
kind: Node
metadata:
  name: steady
  labels:
    kubernetes.io/hostname: steady
    kubernetes.io/os: linux
    pool: steady
---
apiVersion: v1
kind: Node
metadata:
  name: cheap
  labels:
    kubernetes.io/hostname: cheap
    kubernetes.io/os: linux
    karpenter.sh/capacity-type: spot
