"""Trials that share one GPU, each on a stream of its own.

A ResNet's step on 32x32 images fills a fraction of a large card, and processes only take turns on it. Streams run at
once. Each trial has a thread, but only one thread runs at a time, with that trial's random state. So a trial computes
what it would alone.
"""

import collections
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from noisylab.training.capture import Step
from noisylab.training.loop import Trainer

STEPS_PER_TURN = 16


class Turns:
    """Threads that hand on the right to run, in a ring."""

    def __init__(self) -> None:
        self.ring: collections.deque[threading.Semaphore] = collections.deque()

    def run(self, jobs: Sequence[Callable[[], None]]) -> None:
        self.ring.extend(threading.Semaphore(index == 0) for index in range(len(jobs)))
        with ThreadPoolExecutor(len(jobs)) as pool:
            list(pool.map(self._work, jobs, list(self.ring)))

    def share(self, trainer: Trainer) -> None:
        """Let the others run between this trainer's steps, and while it waits for the last of them."""
        whole_pass = trainer._pass

        def pass_in_turns(step: Step, streams: Sequence[Tensor]) -> Tensor:
            steps = 0

            def counted(*ids: Tensor) -> Tensor:
                nonlocal steps
                if (steps := steps + 1) % STEPS_PER_TURN == 0:
                    self._hand_on()
                return step(*ids)

            loss = whole_pass(counted, streams)
            while not torch.cuda.current_stream().query():
                self._hand_on()
            return loss

        trainer._pass = pass_in_turns  # type: ignore[method-assign]

    def _work(self, job: Callable[[], None], turn: threading.Semaphore) -> None:
        turn.acquire()
        try:
            # A backward pass in torch's own thread would share cuBLAS's workspace with other trials' graphs.
            with torch.cuda.stream(torch.cuda.Stream()), torch.autograd.set_multithreading_enabled(False):
                on_gpu = torch.cuda.default_generators[0]
                on_gpu.graphsafe_set_state(on_gpu.clone_state())
                job()
        finally:
            self.ring.popleft()
            if self.ring:
                self.ring[0].release()

    def _hand_on(self) -> None:
        on_gpu, turn = torch.cuda.default_generators[0], self.ring[0]
        gpu_state, cpu_state = on_gpu.graphsafe_get_state(), torch.get_rng_state()
        self.ring.rotate(-1)
        self.ring[0].release()
        turn.acquire()
        on_gpu.graphsafe_set_state(gpu_state)
        torch.set_rng_state(cpu_state)
