# Inventories that between them turn on every addon that `render kubespray` can render.
# A sample with `needs` is for the releases that have such a file.

hosts: |
  [kube_control_plane]
  c1 ip=10.0.0.1
  c2 ip=10.0.0.2
  [etcd]
  c1
  [kube_node]
  w1 ip=10.0.0.3
  w2 ip=10.0.0.4
  [k8s_cluster:children]
  kube_control_plane
  kube_node

samples:
  calico:
    vars:
      typha_enabled: true
      calico_apiserver_enabled: true
      dns_mode: coredns_dual
      enable_nodelocaldns_secondary: true
      coredns_pod_disruption_budget: true
      metrics_server_enabled: true
      cert_manager_enabled: true
      registry_enabled: true
      dashboard_enabled: true
      deploy_netchecker: true
      ingress_nginx_enabled: true
      ingress_nginx_webhook_enabled: true
      local_path_provisioner_enabled: true
      local_volume_provisioner_enabled: true
      node_feature_discovery_enabled: true
      cephfs_provisioner_enabled: true
      rbd_provisioner_enabled: true
      metallb_enabled: true
      metallb_namespace: metallb-system
      kube_vip_enabled: true
      kube_vip_address: 10.0.0.100
      cloud_provider: external
      external_cloud_provider: openstack
      cinder_csi_enabled: true
  flannel:
    vars:
      kube_network_plugin: flannel
      kube_network_plugin_multus: true
      loadbalancer_apiserver_type: haproxy
      ingress_alb_enabled: true
      aws_ebs_csi_enabled: true
      azure_csi_enabled: true
      gcp_pd_csi_enabled: true
      upcloud_csi_enabled: true
      vsphere_csi_enabled: true
      cloud_provider: external
      external_cloud_provider: vsphere
  kube-ovn:
    vars:
      kube_network_plugin: kube-ovn
      enable_nodelocaldns: false
      cloud_provider: external
      external_cloud_provider: hcloud
  kube-router:
    vars:
      kube_network_plugin: kube-router
      enable_dns_autoscaler: false
      cloud_provider: external
      external_cloud_provider: huaweicloud
  weave:
    needs: roles/network_plugin/weave/.*
    vars:
      kube_network_plugin: weave
  cilium:
    needs: roles/network_plugin/cilium/templates/cilium/ds.yml.j2
    vars:
      kube_network_plugin: cilium
      cilium_enable_hubble: true
      cilium_hubble_install: true
      cilium_hubble_tls_generate: true
