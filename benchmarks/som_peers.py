"""Other SOM libraries, each set to the same job. Each function returns the trained prototypes.

Radii are given as σ in exp(−d²/σ²), and converted to each library's own Gaussian.
"""

import contextlib
import io
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix

# For exp(−d²/2σ²), and for the same with σ taken as 0.5 or, in sparse-som, 0.3 of the radius.
TO_SIGMA = 0.5**0.5
TO_RADIUS, TO_SPARSE_RADIUS = TO_SIGMA / 0.5, TO_SIGMA / 0.3


@dataclass(frozen=True)
class TrainingJob:
    samples: np.ndarray
    start: np.ndarray  # (rows, cols, features)
    epochs: int
    radius: float
    final_radius: float

    @property
    def work(self):
        return len(self.samples) * self.epochs

    @cached_property
    def sparse(self):
        return csr_matrix(self.samples)

    def part(self, rows, epochs):
        return replace(self, samples=self.samples[:rows], epochs=epochs)

    def falling(self, start, step, steps):
        """kohcore's schedule, in the form that peers take as a decay function."""
        return start * (self.final_radius / self.radius) ** (step / (steps - 1))


def xpysom(job):
    from xpysom import XPySom

    # Its decay stops one step short of sigmaN.
    end = job.falling(job.radius, job.epochs, job.epochs)
    som = XPySom(*job.start.shape, sigma=job.radius * TO_RADIUS, sigmaN=end * TO_RADIUS)
    som._weights = job.start.copy()
    som.train(job.samples, job.epochs)
    return som.get_weights()


def python_som(job):
    from python_som import SOM

    som = SOM(
        *job.start.shape,
        neighborhood_radius=job.radius * TO_SIGMA,
        neighborhood_radius_decay=job.falling,
    )
    som.get_weights()[:] = job.start
    som.train(job.samples, job.epochs, mode="batch")
    return som.get_weights()


def sparse_som_batch(job):
    from sparse_som import BSom, cooling

    som = BSom(*job.start.shape)
    som.codebook = job.start.copy()
    radii = {"r0": job.radius * TO_SPARSE_RADIUS, "rN": job.final_radius * TO_SPARSE_RADIUS}
    som.train(job.sparse, epochs=job.epochs, cool=cooling.EXPONENTIAL, **radii)
    return np.array(som.codebook)


def sparse_som_online(job):
    from sparse_som import Som, cooling

    som = Som(*job.start.shape)
    som.codebook = job.start.astype(float)
    radii = {"r0": job.radius * TO_SPARSE_RADIUS, "rN": job.final_radius * TO_SPARSE_RADIUS}
    decay = {"rcool": cooling.EXPONENTIAL, "acool": cooling.EXPONENTIAL}
    som.train(job.sparse, tmax=job.work, a0=0.5, aN=0.01, **radii, **decay)
    return np.array(som.codebook)


def somoclu(job):
    from somoclu import Somoclu

    rows, cols, _ = job.start.shape
    som = Somoclu(cols, rows, initialcodebook=job.start.copy(), compactsupport=False)
    radii = {"radius0": job.radius * TO_RADIUS, "radiusN": job.final_radius * TO_RADIUS}
    som.train(job.samples, job.epochs, radiuscooling="exponential", scale0=1, scaleN=1, **radii)
    return som.codebook


def torchsom(job):
    import torch
    from torchsom import SOM

    som = SOM(*job.start.shape, epochs=job.epochs, batch_size=1024, sigma=job.radius * TO_SIGMA)
    som.weights.data = torch.tensor(job.start)
    som.sigma_schedule = [job.falling(som.sigma, step, job.epochs) for step in range(job.epochs)]
    som.fit(torch.tensor(job.samples), verbose=False)
    return som.weights.numpy()


def _minisom(job, learning_rate, rate_decay):
    from minisom import MiniSom

    sigma = job.radius * TO_SIGMA
    som = MiniSom(*job.start.shape, sigma, learning_rate, rate_decay, random_seed=0)
    som._sigma_decay_function = job.falling
    som._weights = job.start.astype(float)
    return som


def minisom_batch(job):
    som = _minisom(job, 1.0, lambda rate, step, steps: rate)
    som.train_batch_offline(job.samples, job.epochs)
    return som.get_weights()


def minisom_online(job):
    som = _minisom(job, 0.5, lambda rate, step, steps: rate * 0.02 ** (step / steps))
    som.train(job.samples, job.work, random_order=True)
    return som.get_weights()


BATCH_PEERS = {
    "XPySom": xpysom,
    "python-som": python_som,
    "sparse-som": sparse_som_batch,
    "somoclu": somoclu,
    "torchsom": torchsom,
    "MiniSom": minisom_batch,
}
ONLINE_PEERS = {"sparse-som": sparse_som_online, "MiniSom": minisom_online}


def installed(peers):
    """The peers that can train a tiny map here. Says which cannot."""
    samples = np.random.default_rng(0).random((9, 2), np.float32)
    job, working = TrainingJob(samples, samples.reshape(3, 3, 2), 2, 2.0, 1.4), {}
    for name, train in peers.items():
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                train(job)
        # Somoclu installs without its compiled core when that fails to build.
        except (ImportError, NameError) as error:
            print(f"Skipped {name}: it is not installed ({error}).")
        else:
            working[name] = train
    return working
