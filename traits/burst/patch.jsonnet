// Kueue lets any workload borrow. This trait changes only what the gate accepts.
function(params, ctx, objects) objects
