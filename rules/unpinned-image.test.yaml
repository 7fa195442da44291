apiVersion: apps/v1
kind: Deployment
metadata: {name: latest, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: latest}}
    spec:
      containers:
      - name: main
        image: example:latest # expect: not pinned
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: port-but-no-tag, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: port-but-no-tag}}
    spec:
      containers:
      - name: main
        image: registry.example.com:5000/dns # expect
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tagged, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: tagged}}
    spec:
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: digest, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: digest}}
    spec:
      containers:
      - name: main
        image: example@sha256:0123
        resources: {requests: {cpu: 100m, memory: 70Mi}}
