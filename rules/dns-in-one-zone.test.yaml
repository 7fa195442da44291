apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: coredns}}
    spec: # expect: only in a, and the workers are in 2 zones
      nodeSelector: {pool: system}
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: v1
kind: Node
metadata:
  name: system
  labels: {kubernetes.io/os: linux, pool: system, topology.kubernetes.io/zone: a}
---
apiVersion: v1
kind: Node
metadata:
  name: apps
  labels: {kubernetes.io/os: linux, topology.kubernetes.io/zone: b}
