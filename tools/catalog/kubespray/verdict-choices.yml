# Each seeded inventory takes one alternative from each of three of these lists.
- [{kube_network_plugin: calico}, {kube_network_plugin: flannel}, {kube_network_plugin: cilium}, {kube_network_plugin: weave},
   {kube_network_plugin: Calico}, {kube_network_plugin: kube-router}, {kube_network_plugin: custom_cni},
   {kube_network_plugin: custom_cni, custom_cni_chart_release_name: cilium}]
- [{dns_mode: coredns_dual}, {dns_mode: none}, {dns_mode: kubedns}, {resolvconf_mode: none}, {resolvconf_mode: host}]
- [{kube_proxy_mode: iptables}, {kube_proxy_mode: nftables}, {kube_proxy_mode: IPVS}, {kube_proxy_strict_arp: true}]
- [{metallb_enabled: true}, {metallb_enabled: true, kube_proxy_strict_arp: true}, {metallb_enabled: false},
   {metallb_enabled: true, kube_proxy_mode: iptables}]
- [{kube_vip_enabled: true, kube_vip_arp_enabled: true}, {kube_vip_enabled: true, kube_vip_bgp_enabled: true},
   {kube_vip_arp_enabled: true},
   {kube_vip_enabled: true, kube_vip_bgp_enabled: true, kube_vip_bgp_sourceip: 192.0.2.1, kube_vip_bgp_sourceif: eth0}]
- [{calico_ipip_mode: Always}, {calico_ipip_mode: Always, calico_vxlan_mode: Never, calico_network_backend: bird},
   {calico_vxlan_mode: CrossSubnet}, {calico_vxlan_mode: always}, {calico_network_backend: bgp}, {ipip: true}]
- [{typha_enabled: true}, {typha_enabled: true, calico_datastore: etcd}, {calico_datastore: etcd},
   {calico_apiserver_enabled: true}]
- [{kube_network_plugin: cilium, cilium_encryption_enabled: true},
   {kube_network_plugin: cilium, cilium_encryption_enabled: true, cilium_encryption_type: wireguard},
   {kube_network_plugin: cilium, cilium_identity_allocation_mode: etcd}, {kube_network_plugin: cilium, cilium_version: 1.14.5},
   {kube_network_plugin: cilium, cilium_cluster_id: 7}, {kube_network_plugin: cilium, cilium_cluster_id: 300},
   {cilium_identity_allocation_mode: etcd}, {kube_network_plugin: cilium, cilium_hubble_event_buffer_capacity: 4095}]
- [{kube_version: 1.33.5}, {kube_version: 1.34.1}, {kube_version: 1.32.8}, {kube_version: v1.34.1}, {kube_version: 1.35.0}]
- [{kube_pods_subnet: 10.244.0.0/16}, {kube_pods_subnet: 10.233.0.0/20}, {kube_service_addresses: 10.96.0.0/12},
   {kube_service_addresses: 10.96.0.0}, {kube_network_node_prefix: 26}, {kubelet_max_pods: 250}, {kubelet_max_pods: 300}]
- [{registry_enabled: true}, {registry_enabled: true, registry_service_type: NodePort, registry_service_nodeport: "30500"},
   {registry_enabled: true, registry_service_nodeport: "30500"}, {registry_service_type: Ingress}]
- [{helm_enabled: true}, {helm_enabled: "true"}, {helm_enabled: "true", ignore_assert_errors: true}, {metrics_server_enabled: true}]
- [{cloud_provider: external, external_cloud_provider: openstack}, {cloud_provider: external}, {cloud_provider: aws},
   {cloud_provider: external, external_cloud_provider: manual}]
- [{container_manager: crio}, {container_manager: docker, etcd_deployment_type: docker}, {etcd_deployment_type: docker},
   {etcd_deployment_type: kubeadm}, {gvisor_enabled: true}, {container_manager: crio, gvisor_enabled: true}]
