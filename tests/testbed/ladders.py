"""Seeded fleets whose runs grow by one pod at a time, so that the gate itself says where each edge is."""

import random

from tests.testbed.fleets import Fleet, training_job

MIG_LAYOUTS = [
    {"1g.10gb": 4, "3g.40gb": 1},
    {"1g.10gb": 2, "2g.20gb": 1, "3g.40gb": 1},
    {"3g.40gb": 1, "4g.40gb": 1},
]


def gpu_hardware(pool, gpus=8, **fields):
    node = {"gpus": gpus, "cpu": 14 * gpus, "memory": f"{96 * gpus}Gi"}
    return {"resource": "nvidia.com/gpu", "node": node, "nodeLabels": {"example.com/pool": pool}, **fields}


def ladder_of(key):
    tenant, name = key
    return tenant, name.partition("-")[0]


def _add_ladder(fleet, tenant, hardware, rungs, *, per_pod=1, trait=None, **size):
    name = f"l{len(fleet.components)}"
    for pods in range(1, rungs + 1):
        spec = training_job(hardware, burst=True, gpus=pods * per_pod, nodes=pods, **size)
        spec["traits"] += [{"topology": trait}] if trait else []
        fleet.components[tenant, f"{name}-{pods}"] = spec


def _limits(rng, own):
    borrow, lend = {"borrow": rng.randint(0, 4)}, {"lend": rng.randint(0, own)}
    return rng.choice([{}, borrow]) | rng.choice([{}, lend])


def with_departments(env, seed):
    rng = random.Random(seed)
    fleet = Fleet(env, {"big": gpu_hardware(env)}, {}, {"big": rng.randint(0, 3)})
    everything = fleet.spare["big"]
    for name, parent in (("outer", None), ("inner", "outer"), ("apart", None)):
        spare = rng.randint(0, 2)
        quota = {env: {"big": {"spare": spare, **_limits(rng, 5)}}}
        fleet.departments[name] = {"quota": quota} | ({"parent": parent} if parent else {})
        everything += spare
    fleet.members.update(red="inner", green="inner", blue="outer", cyan="apart")
    for tenant in (*fleet.members, "loner"):
        gpus = rng.randint(1, 3)
        fleet.quotas[tenant] = {"big": {"gpus": gpus, **_limits(rng, gpus)}}
        everything += gpus
    for tenant in fleet.quotas:
        _add_ladder(fleet, tenant, "big", everything + 1)
    return fleet


def with_mig(env, seed):
    """Two nodes of two GPUs, all of whose slices are promised. Odd seeds leave the nodes to quota alone."""
    rng = random.Random(seed)
    layout = MIG_LAYOUTS[seed % len(MIG_LAYOUTS)]
    slices = {f"cut{profile[0]}": {"mig": profile, "perGpu": count} for profile, count in layout.items()}
    hardware = gpu_hardware(env, 2, model="h100-80gb", slices=slices) | ({} if seed % 2 else {"topology": {}})
    fleet = Fleet(
        env,
        {"mig": hardware},
        {"red": {}, "green": {}},
        nodes={"mig": 2},
        cluster={"addons": ["gpu-operator"]},
    )
    for name, cut in slices.items():
        count = 4 * cut["perGpu"]
        own = rng.randint(1, count - 1)
        for tenant, gpus in (("red", own), ("green", count - own)):
            fleet.quotas[tenant][name] = {"gpus": gpus, **_limits(rng, gpus)}
            _add_ladder(fleet, tenant, name, count + 1)
        # Each pod takes all of its profile's cores on a node. With a size that does not divide those, the gate
        # is stricter than Kueue, which would let the pods spill over into the other profiles' cores.
        _add_ladder(fleet, "red", name, 3, cpu=4 * int(cut["mig"][0]) * cut["perGpu"])
    return fleet


def with_topology(env, seed):
    """The queue also has a flavor without topology, and quota for all the nodes."""
    rng = random.Random(seed)
    rack, nodes = rng.choice([(1, 3), (2, 5), (2, 6)])
    levels = {
        "block": {"label": "example.com/block", "nodes": 2 * rack},
        "rack": {"label": "example.com/rack", "nodes": rack},
    }
    hardware = {"loose": gpu_hardware(f"{env}-loose"), "racked": gpu_hardware(env, topology=levels)}
    fleet = Fleet(
        env, hardware, {"red": {"loose": 4, "racked": 8 * nodes}}, nodes={"racked": nodes, "loose": 1}
    )
    _add_ladder(fleet, "red", "loose", 5)
    traits = [None, {"within": "rack"}, {"within": "block"}, {"within": "rack", "required": False}]
    for trait in traits:
        for per_pod in (8, rng.choice([3, 5])):
            _add_ladder(fleet, "red", "racked", nodes * (8 // per_pod) + 1, per_pod=per_pod, trait=trait)
    return fleet
