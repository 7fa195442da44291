# The one rule that conftest is timed with: a container lacks a cpu or memory request.
package main

pod_paths := {
	"Pod": ["spec"],
	"CronJob": ["spec", "jobTemplate", "spec", "template", "spec"],
	"DaemonSet": ["spec", "template", "spec"],
	"Deployment": ["spec", "template", "spec"],
	"Job": ["spec", "template", "spec"],
	"ReplicaSet": ["spec", "template", "spec"],
	"ReplicationController": ["spec", "template", "spec"],
	"StatefulSet": ["spec", "template", "spec"],
}

deny contains message if {
	pod := object.get(input, pod_paths[input.kind], {})
	some section in {"containers", "initContainers"}
	some container in pod[section]
	some resource in ["cpu", "memory"]
	not container.resources.requests[resource]
	not container.resources.limits[resource]
	name := object.get(input, ["metadata", "name"], "")
	message := sprintf("%s/%s: container %s has no %s request", [input.kind, name, container.name, resource])
}
