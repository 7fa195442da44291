# A line that should get a finding ends in "# expect", or "# expect: part of the message".
# No other line may get one.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: kube-system}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers:
      - name: bounded
        image: example:1
        resources: {limits: {memory: 64Mi}}
      - name: unbounded # expect: no memory limit
        image: example:1
