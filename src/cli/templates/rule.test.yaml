# Each line that must get a finding is marked. Any other finding fails the test.
apiVersion: v1
kind: Pod
metadata:
  name: demo
  namespace: kube-system
spec:
  containers:
  - name: mirrored
    image: registry.example.com/dns:1.0
  - name: foreign
    image: example.org/dns:1.0 # expect: is not from
