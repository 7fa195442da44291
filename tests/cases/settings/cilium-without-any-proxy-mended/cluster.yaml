apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: stock.example.com
spec:
  cloudProvider: aws
  etcdClusters:
  - name: main
  - name: events
  kubernetesVersion: 1.32.4
  kubeProxy:
    enabled: false
  networking:
    cilium: {enableNodePort: true}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane
  labels:
    kops.k8s.io/cluster: stock.example.com
spec:
  role: Master
  machineType: m5.large
  minSize: 1
  maxSize: 1
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
  labels:
    kops.k8s.io/cluster: stock.example.com
spec:
  role: Node
  machineType: t3.medium
  minSize: 2
  maxSize: 2
