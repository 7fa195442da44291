apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: coredns}}
    spec:
      nodeSelector:
        beta.kubernetes.io/os: linux # expect: use `kubernetes.io/os`
        node-role.kubernetes.io/master: "" # expect: no longer set
      topologySpreadConstraints:
      - topologyKey: failure-domain.beta.kubernetes.io/zone # expect
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: calico-node}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: beta.kubernetes.io/arch, operator: Exists} # expect
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: covered, namespace: kube-system}
spec:
  template:
    metadata: {labels: {app: covered}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: node-role.kubernetes.io/master, operator: Exists}
            - matchExpressions:
              - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
      - name: main
        image: example:1
        resources: {requests: {cpu: 100m, memory: 70Mi}}
