// Whether a pod can reach the place from which it downloads a model. Its tenant's egress grants are in ctx.egress.
local lib = import 'lib.libsonnet';

local proxies = ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy', 'ALL_PROXY', 'all_proxy'];
// By a URL's scheme, the variables that name another server.
local endpoints = { hf: ['HF_ENDPOINT'], s3: ['AWS_ENDPOINT_URL', 'AWS_ENDPOINT_URL_S3', 'S3_ENDPOINT'], gs: ['STORAGE_EMULATOR_HOST'] };

local isInCluster(url) =
  local afterScheme = std.reverse(std.splitLimit(url, '://', 1))[0];
  local host = std.split(std.reverse(std.split(std.split(afterScheme, '/')[0], '@'))[0], ':')[0];
  local labels = std.split(host, '.');
  std.length(labels) == 1 || std.member(labels, 'svc');

local isInternet(target) =
  std.member(lib.get(target, 'ports', [443]), 443)
  && [range for range in lib.get(target, 'cidrs', []) if std.endsWith(range, '/0') || std.endsWith(range, '/1')] != [];

{
  // The warnings about a download from `url`, reported at `field`. One that can never work is an error.
  // `mayBeLocal` says that the pod may have the files already, and `otherwise` is a way to do without the download.
  warnings(params, ctx, field, url, otherwise, mayBeLocal=false)::
    local scheme = std.split(url, '://')[0];
    local variables = ctx.placement.envVars + lib.get(params, 'envVars', {});
    local detours = [variables[name] for name in proxies + lib.get(endpoints, scheme, []) if name in variables];
    local servers = if detours != [] || scheme in endpoints then detours else [url];
    local source = if scheme == 'hf' then 'Hugging Face' else url;
    local problem = '%s: %s downloads its model from %s, and %s has' % [field, ctx.component, source, ctx.tenant];
    local grant = 'ask the platform team to add one to egress in tenants/%s/tenant.yaml' % ctx.tenant;
    if [server for server in servers if std.isString(server) && isInCluster(server)] != [] then []
    else if ctx.egress == [] then
      local message = '%s no egress grant; %s, or %s' % [problem, grant, otherwise];
      // A server that the author names may be a pod of the tenant's, or of one that lets it in.
      if mayBeLocal || servers != [] || lib.get(params, 'sidecars', []) != [] then [message] else error message
    else if scheme != 'hf' || detours != [] || std.filter(isInternet, ctx.egress) != [] then []
    else ['%s no egress grant for the internet; %s, set HTTPS_PROXY or HF_ENDPOINT to a server that it can reach, or %s' % [problem, grant, otherwise]],
}
