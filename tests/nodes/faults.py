"""Faults that the soak test injects into the peers, the operator and their nodes."""

import os
import signal
import struct
import time
from pathlib import Path

from cluster.kubernetes import run_hack_script
from cluster.release import OPERATOR_SELECTOR, RegistryClient
from nodes.oracle import MAX_FAULT_DURATION
from support.polling import wait_until

# This peer is never replaced, so that a memory leak accumulates over the whole run.
LONG_LIVED_PEER = "eureka-0"


class FaultInjector:
    def __init__(self, namespace, release, rng):
        self.namespace, self.eureka, self.rng = namespace, release, rng
        self.killed_uids = set()  # UIDs of the pods whose container was killed.

    def choose_peer(self, min_index=0):
        return f"eureka-{self.rng.randrange(min_index, 3)}"

    def wait_for_peer_status(self, pod, predicate):
        """Waits until `predicate` matches a peer in the status of `pod`, confirming the fault."""
        client = RegistryClient(self.namespace.wait_until_running(pod)["podIP"], self.eureka.login)
        wait_until(lambda: any(map(predicate, client.get_status()["peers"])), 20, 0.5)

    def kill_pod(self, name):
        # A second kill would trigger the kubelet's exponential back-off, so delete the pod instead.
        uid = self.namespace.get_object(f"pod/{name}")["metadata"]["uid"]
        if uid in self.killed_uids:
            self.namespace.delete_pods(name)
        else:
            self.killed_uids.add(uid)
            self.namespace.kill_container(name)

    def kill_peer(self):
        self.kill_pod(self.choose_peer(min_index=1))

    def delete_peer(self):
        self.namespace.delete_pods(self.choose_peer(min_index=1))

    def partition_peer(self):
        end_time = time.monotonic() + self.rng.uniform(5, MAX_FAULT_DURATION)
        with self.eureka.partition_peer(name := self.choose_peer()):
            self.wait_for_peer_status(name, lambda peer: not peer["reachable"])
            time.sleep(max(end_time - time.monotonic(), 0))

    def pause_peer(self):
        os.kill(pid := self.namespace.find_pid(self.choose_peer()), signal.SIGSTOP)
        time.sleep(self.rng.uniform(5, 25))
        os.kill(pid, signal.SIGCONT)

    def skew_clock(self):
        """Offsets a peer's wall clock until the next offset or until its pod is replaced."""
        offset_seconds = self.rng.choice([-1, 1]) * self.rng.randrange(60, 3600)
        offset_path = Path(
            f"/proc/{self.namespace.find_pid(name := self.choose_peer())}/root/dev/shm/clock-offset"
        )
        with offset_path.open("r+b") as offset_file:
            offset_file.write(struct.pack("q", offset_seconds))
        self.wait_for_peer_status(name, lambda peer: abs(peer["clockSkewMs"] or 0) > 3000)

    def fail_node(self):
        fault, recovery = self.rng.choice([("freeze", "thaw"), ("cut", "join")])
        run_hack_script("cluster", fault, worker := self.rng.choice("12"))
        time.sleep(self.rng.uniform(15, 30))
        run_hack_script("cluster", recovery, worker)

    def scale_peers(self):
        for replicas in 5, 2, 3:
            self.eureka.scale_peers(replicas)

    def kill_operator(self):
        """Kills the leader and waits for a new one, for at most the lease duration plus 3 s."""
        initial_lease = self.eureka.get_leader_lease()
        self.kill_pod(self.eureka.get_leader_name())
        wait_until(
            lambda: (
                self.eureka.get_leader_lease().get("holderIdentity")
                not in (initial_lease["holderIdentity"], "", None)
            ),
            timeout=initial_lease["leaseDurationSeconds"] + 3,
        )

    def generate_faults(self):
        """Yields every fault type once per round, in a random order."""
        fault_methods = [self.kill_peer, self.delete_peer, self.partition_peer, self.pause_peer]
        fault_methods += [self.skew_clock, self.fail_node, self.scale_peers, self.kill_operator]
        while True:
            yield from self.rng.sample(fault_methods, len(fault_methods))

    def find_crashed_pods(self):
        return [
            pod["metadata"]["name"]
            for pod in self.eureka.list_pods() + self.namespace.list_pods(OPERATOR_SELECTOR)
            for container in pod["status"].get("containerStatuses", [])
            if container["restartCount"] > (pod["metadata"]["uid"] in self.killed_uids)
        ]
