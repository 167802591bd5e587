# A patch for the ConfigMap argocd-cm. A guard or a policy is healthy when it works, however sick its targets are.
data:
  resource.customizations.health.leaseguard.io_LeaseGuard: |
    local status = obj.status or {}
    if status.observedGeneration == obj.metadata.generation then
      for _, condition in ipairs(status.conditions or {}) do
        if condition.type == "Ready" and condition.status == "True" then
          return {status = "Healthy", message = condition.message}
        end
        -- A sync may create the guard a moment before its target.
        if condition.type == "Ready" and condition.status == "False" then
          local waiting = condition.reason == "TargetNotFound"
          return {status = waiting and "Progressing" or "Degraded", message = condition.message}
        end
      end
    end
    return {status = "Progressing", message = "Waiting for LeaseGuard"}
  resource.customizations.health.leaseguard.io_LeaseGuardPolicy: |
    local status = obj.status or {}
    if status.observedGeneration == obj.metadata.generation then
      for _, condition in ipairs(status.conditions or {}) do
        if condition.type == "Ready" then
          return {status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message}
        end
      end
    end
    return {status = "Progressing", message = "Waiting for LeaseGuard"}
