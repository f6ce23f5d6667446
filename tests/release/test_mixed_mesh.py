"""Tests a mesh that mixes peers of the previous and the current release."""

from support.eureka import make_lease
from support.mesh import assert_lists_complete, wait_until_converged
from support.polling import wait_until
from support.processes import REGISTRY_BINARY, find_free_port, make_peers_setting


def get_instance_states(registry):
    return {
        instance_id: (instance["status"], instance["metadata"].get("weight"))
        for instance_id, instance in registry.get_instances("apps").items()
        if not instance_id.startswith("bulk")
    }


def test_rolling_upgrade_and_rollback_lose_no_write(start_registry, previous_release_directory):
    old_program = previous_release_directory / "build/bin/eureka-registry"
    ports = [find_free_port() for _ in range(3)]
    mesh = [
        start_registry(make_peers_setting(*ports), port=port, program=old_program) for port in ports
    ]
    keys = mesh[0].register_instances(500, **make_lease(3000, 9000))
    expected_states = {}

    def set_weight(registry, instance_id, weight):
        assert (
            registry.send_instance_request(
                "PUT", "ORDERS", instance_id, f"/metadata?weight={weight}"
            )
            == 200
        )

    def wait_for_state(instance_id, state):
        expected_states[instance_id] = state
        live_states = {
            instance_id: state for instance_id, state in expected_states.items() if state
        }
        wait_until(lambda: all(get_instance_states(registry) == live_states for registry in mesh))

    def write_through_each_peer(step):
        """Writes through each peer sequentially, overwriting the previous peer's write."""
        for first_index in range(3):
            first_peer, second_peer, third_peer = mesh[first_index:] + mesh[:first_index]
            instance_id, cancelled_id = f"kept-{step}-{first_index}", f"gone-{step}-{first_index}"
            first_peer.register_instance(id=cancelled_id)
            wait_for_state(cancelled_id, ("UP", None))
            second_peer.cancel_instance(id=cancelled_id)
            wait_for_state(cancelled_id, None)
            first_peer.register_instance(
                id=instance_id, metadata={"weight": "0"}, **make_lease(3000, 9000)
            )
            wait_for_state(instance_id, ("UP", "0"))
            for weight, (registry, status) in enumerate(
                [(second_peer, "DOWN"), (third_peer, None), (first_peer, "DOWN")], 1
            ):
                registry.set_override(status, id=instance_id)
                set_weight(registry, instance_id, weight)
                wait_for_state(instance_id, (status or "UP", str(weight)))
        wait_until_converged(mesh)

    wait_until_converged(mesh)
    with assert_lists_complete(mesh, keys):
        for step, program in enumerate([REGISTRY_BINARY] * 3 + [old_program] * 3):
            registry = mesh[step % 3]
            registry.stop()
            registry.command[0] = str(program)
            registry.start()
            registry.wait_until_ready()
            write_through_each_peer(step)
    assert {peer["kind"] for peer in mesh[0].get_status()["peers"]} == {"self", "eurekapeer"}
