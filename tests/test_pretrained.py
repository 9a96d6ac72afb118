"""Pretrained models. A tiny one in a folder stands in for the hub, which the slow test then asks."""

import sqlite3
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
from helpers import tiny_checkpoint

from noisylab import InputError, Study, train
from noisylab.data import DatasetRef, DataStore, features
from noisylab.isolation import torch_defaults
from noisylab.models.hub import Encoder, folder_of

SMALL = {"data.train_size": 300, "data.test_size": 100, "train.epochs": 3, "validation.score": "plain"}


def test_features_are_cached_by_content_and_survive_an_interruption(monkeypatch):
    images, checkpoint, seen = (
        DataStore().load(DatasetRef("digits", Path())).train_images[:300],
        tiny_checkpoint("model"),
        [],
    )
    encode = features._encode

    def counting(encoder, pixels):
        seen.append(len(pixels))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return encode(encoder, pixels)

    monkeypatch.setattr(features, "_encode", counting)
    with pytest.raises(KeyboardInterrupt):
        features.embed(images, checkpoint, 16, Path("cache"))
    whole = features.embed(images, checkpoint, 16, Path("cache"))
    assert seen == [128, 128, 128, 44]
    assert np.array_equal(features.embed(images[::-1], checkpoint, 16, Path("cache")), whole[::-1]) and len(seen) == 4
    assert not np.allclose(features.embed(images[:5], tiny_checkpoint("model", seed=1), 16, Path("cache")), whole[:5])


def test_features_are_the_same_with_any_number_of_threads():
    images, checkpoint = DataStore().load(DatasetRef("digits", Path())).train_images[:21], tiny_checkpoint("model")
    found = []
    for threads in (1, 3):
        with torch_defaults(threads):
            found.append(features.embed(images, checkpoint, 16, Path(f"cache{threads}")))
            assert torch.get_num_threads() == threads
    assert np.array_equal(*found)


def test_a_trial_computes_only_the_features_that_it_needs(tmp_path):
    frozen = {"data.features": tiny_checkpoint("model"), "data.image_size": 16, "data.root": tmp_path, "train.lr": 0.05}
    assert train(SMALL | frozen, "trial").summary()["test_acc"] > 0.4
    (cache,) = tmp_path.glob("features/*.sqlite")
    assert sqlite3.connect(cache).execute("SELECT count(*) FROM features").fetchone() == (400,)


def test_a_small_head_leaves_the_frozen_model_all_idle_threads(monkeypatch):
    encode, threads = features._encode, set()
    monkeypatch.setattr(features, "_encode", lambda *given: threads.add(torch.get_num_threads()) or encode(*given))
    monkeypatch.setattr("noisylab.training.single.idle_threads", lambda: 2)
    train(SMALL | {"data.features": tiny_checkpoint("model"), "data.image_size": 16, "data.root": "cache"}, "trial")
    assert threads == {2}


def test_fine_tuning_starts_from_the_checkpoint_and_moves_it():
    settings = {"model.name": "pretrained", "model.checkpoint": tiny_checkpoint("model"), "model.size": 16}
    train(SMALL | settings, "trial")
    start, end = Encoder(settings["model.checkpoint"], 16).state_dict(), torch.load("trial/checkpoint.pt")["method"]
    moved = max((end[f"net.body.{name}"] - value).abs().max() for name, value in start.items() if value.dim() == 4)
    assert 0 < moved < 0.002


def test_rivals_on_other_features_are_scored_alike():
    assert {
        job.config.validation.score for job in Study({"choices": {"model.name": ["mlp", "frozen"]}}).plan().jobs
    } == {"plain"}


def test_a_folder_that_holds_no_model_is_refused():
    Path("empty").mkdir()
    with pytest.raises(InputError, match="cannot be used as a model"):
        train(SMALL | {"data.features": "empty", "data.root": "cache"}, "trial")


@pytest.mark.slow
@pytest.mark.parametrize("checkpoint", ["facebook/dinov2-small", "microsoft/resnet-50"])
def test_the_default_models_from_the_hub_tell_digits_apart(checkpoint, tmp_path):
    frozen = {"data.features": checkpoint, "data.image_size": 56, "data.root": tmp_path, "train.batch_size": 16}
    assert train(SMALL | frozen, "trial").summary()["test_acc"] > 0.7


@pytest.mark.slow
def test_a_download_takes_a_timeout_that_means_no_limit(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10**9)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    huggingface_hub.close_session()  # it is connecting that overflows
    assert (folder_of("facebook/dinov2-small") / "model.safetensors").is_relative_to(tmp_path)


@pytest.mark.parametrize("side", [32, 48])
@pytest.mark.parametrize("family", ["CLIP", "Siglip", "Segformer", "ViT"])
def test_other_families_of_models_give_a_vector_for_each_image(family, side, monkeypatch):
    import transformers

    tiny = {"hidden_size": 24, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision = tiny | {"image_size": 32, "patch_size": 16}
    options = {"ViT": vision, "Segformer": {"hidden_sizes": [8, 8, 10, 24], "sr_ratios": [1] * 4}}
    options = options.get(family, {"vision_config": vision, "text_config": tiny})
    config = getattr(transformers, f"{family}Config")(**options)
    getattr(transformers, f"{family}Model")(config).save_pretrained("model")
    encoder = Encoder("model", side)
    vectors = encoder(torch.rand(2, 3, 8, 8))
    assert vectors.shape == (2, encoder.width) == (2, 24) and not torch.allclose(*vectors)
    monkeypatch.setattr(features, "has_bfloat16", lambda _: True)
    images = torch.randint(256, (2, side, side, 3), dtype=torch.uint8)
    exact = encoder(images.permute(0, 3, 1, 2) / 255).detach()
    (quick,) = features.encode_here("cpu", encoder, [images.numpy()])
    assert (torch.from_numpy(quick) - exact).norm() < 0.05 * exact.norm()
