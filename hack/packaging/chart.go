package packaging

// ChartDir holds the Helm chart. Its templates are written by hand, and only adjust what is in its manifests directory.
const ChartDir = "charts/" + product

func chart(s *source) (Files, error) {
	metadata := map[string]string{
		"apiVersion": "v2", "name": product, "description": s.listing.Annotations["description"],
		"version": s.Version.String(), "appVersion": s.Version.String(),
		// The suffix admits the versions of managed clusters, such as 1.30.4-eks.
		"kubeVersion": ">= " + s.listing.Spec.MinKubeVersion + "-0",
	}
	shared := s.readOnly.IDs()
	files := Files{
		"crd.yaml":             s.full.only(crdID).documents(),
		"deployment.yaml":      s.full.only(deploymentID).documents(),
		"rules.yaml":           joined(marshal(map[string]scopedRules{"full": byScope(s.role.Rules), "readOnly": byScope(withoutWrites(s.role.Rules))})),
		"base.yaml":            s.full.only(shared...).without("Namespace", crdID, policyCRDID, deploymentID, clusterRoleID).documents(),
		"webhook.yaml":         s.full.without(shared...).documents(),
		"alerts.yaml":          s.monitoring.only("PrometheusRule").documents(),
		"dashboard.yaml":       s.monitoring.only("ConfigMap").documents(),
		"service-monitor.yaml": s.monitoring.without("PrometheusRule", "ConfigMap").documents(),
	}.under("", ChartDir+"/manifests/")
	// Helm refuses a policy whose CRD is a template of the same release.
	files[ChartDir+"/crds/leaseguardpolicies.yaml"] = s.full.only(policyCRDID).documents()
	files[ChartDir+"/Chart.yaml"] = joined(marshal(metadata))
	return files, nil
}
