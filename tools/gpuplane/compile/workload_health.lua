local function holds(sign)
  if sign.condition then
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.type == sign.condition then
        return condition.status == "True", condition.message
      end
    end
    return false
  end
  local value = obj
  for _, key in ipairs(sign.path) do
    value = value and value[key]
  end
  for _, wanted in ipairs(sign.values) do
    if value == wanted then
      return true, obj.status and obj.status.message
    end
  end
  return false
end

for _, status in ipairs({ "Degraded", "Suspended", "Healthy" }) do
  if signs[status] then
    local found, message = holds(signs[status])
    if found then
      return { status = status, message = message }
    end
  end
end
return { status = signs.Healthy and "Progressing" or "Healthy" }
