apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: calico-node}}
    spec: # expect: no nodeSelector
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
      nodeSelector: {pool: general} # expect: Windows node win1
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: nodelocaldns, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: nodelocaldns}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: kubernetes.io/os, operator: In, values: [linux]}
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: not-core, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: not-core}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: v1
kind: Node
metadata:
  name: w1
  labels:
    kubernetes.io/hostname: w1
    kubernetes.io/os: linux
    pool: general
---
apiVersion: v1
kind: Node
metadata:
  name: win1
  labels:
    kubernetes.io/hostname: win1
    kubernetes.io/os: windows
    pool: general
