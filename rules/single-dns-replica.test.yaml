apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: 1 # expect: one replica
  template:
    metadata: {labels: {app: coredns}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns-secondary, namespace: kube-system}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: coredns-secondary}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: dns, namespace: kube-system}
spec:
  scaleTargetRef: {kind: Deployment, name: coredns-secondary}
