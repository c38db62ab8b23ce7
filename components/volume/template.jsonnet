local lib = import '../_lib/lib.libsonnet';

function(params, ctx)
  local classes = std.objectFields(ctx.storageClasses);
  if 'deletedClaim' in params then
    assert !('existingClaim' in params || 'size' in params) : 'deletedClaim: a deleted claim has no size, and is no existingClaim';
    {}
  else if 'existingClaim' in params then {}
  else
    assert 'size' in params : 'size: a volume needs a size, such as 100Gi, or an existingClaim';
    assert classes != [] : 'type: cluster %s has no storage classes; the platform team lists them under its storageClasses' % ctx.cluster;
    assert 'storageClass' in params || std.length(classes) == 1 : 'storageClass: choose a storageClass from ' + std.join(', ', classes);
    local class = ctx.storageClasses[lib.get(params, 'storageClass', classes[0])];
    {
      claim: {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        spec: {
          accessModes: [class.accessMode],
          storageClassName: class.className,
          resources: { requests: { storage: params.size } },
        },
      },
    }
