-- Kueue accepts a queue whose flavor is missing, and admits nothing from it.
for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
  if condition.type == "Active" then
    local status = "Degraded"
    if condition.status == "True" then
      status = "Healthy"
    -- A LocalQueue does not say why its ClusterQueue is inactive. Where that is a fault, the ClusterQueue shows it.
    elseif condition.reason == "Stopped" or condition.reason == "ClusterQueueIsInactive" then
      status = "Suspended"
    end
    return { status = status, message = condition.message }
  end
end
return { status = "Progressing", message = "Kueue has not looked at this queue yet" }
