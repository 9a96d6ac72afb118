"""Dates, categories with many values, and text in any language become features."""

import numpy as np
import pandas as pd
import pytest
from helpers import spec_of, tiny_sentence_encoder
from own_files import read
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from noisylab import InputError, train
from noisylab.inputs.collection import ReadOptions
from noisylab.inputs.notes import Notes

DAYS = pd.date_range("2023-12-20", periods=40)
TOPICS = {
    "English": (["the", "match", "goal", "team", "referee"], ["the", "bank", "shares", "price", "market"], " "),
    "Yoruba": (["bọ́ọ̀lù", "ẹgbẹ́", "ìdíje", "agbábọ́ọ̀lù"], ["owó", "ọjà", "báńkì", "ìṣúná"], " "),
    "Chinese": (["比赛", "进球", "球队", "裁判"], ["银行", "股票", "价格", "市场"], ""),
}


def saved(name="t.csv", **columns):
    frame = pd.DataFrame(columns)
    (frame if "label" in frame else frame.assign(label=np.arange(len(frame)) % 2)).to_csv(name, index=False)
    return name


def texts(language, count=80):
    rng, (*words, space) = np.random.default_rng(0), TOPICS[language]
    return [space.join(rng.choice(words[n % 2], 6)) for n in range(count)]


def learned(own):
    x = own.inputs.reshape(len(own.inputs), -1)
    return cross_val_score(LogisticRegression(), x / (x.std(axis=0) + 1e-6), own.labels).mean()


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d %b %Y", "%Y-%m-%dT00:00:00+02:00"]
)
def test_a_date_gives_its_day_number_month_day_weekday_and_hour(style):
    features = read(saved(day=DAYS.strftime(style))).inputs[:, 0, 0]
    assert features[[0, 13]].tolist() == [[19711, 12, 20, 2, 0], [19724, 1, 2, 1, 0]]


def test_a_category_with_many_values_is_used():
    shops = np.arange(3000) % 300
    own = read(saved(shop=[f"S{n}" for n in shops], size=np.random.default_rng(0).random(3000), label=shops // 7 % 2))
    assert own.inputs.shape[3] == 301 and learned(own) > 0.9


@pytest.mark.parametrize("language", TOPICS)
def test_text_is_learned_by_its_ngrams_alone_or_beside_a_number(language):
    number = np.random.default_rng(1).random(80)
    for columns in ({}, {"number": number}):
        assert learned(read(saved(text=texts(language), **columns), text_encoder="none")) > 0.95


def test_without_the_hub_text_falls_back_on_ngrams_with_a_note(monkeypatch):
    monkeypatch.setattr("noisylab.data.texts.DEFAULT_TEXT_CHECKPOINT", "no such/model")
    own = read(saved(text=texts("English")))
    assert learned(own) > 0.95 and "n-grams alone" in own.notes[0]
    with pytest.raises(InputError, match="no folder"):
        read("t.csv", text_encoder="no such/model")


def test_an_encoders_vectors_are_cached_and_new_rows_get_the_same(monkeypatch):
    encoder = tiny_sentence_encoder("encoder")
    own = read(saved(text=texts("English")), text_encoder=encoder)
    assert own.inputs.shape[3] == read("t.csv", text_encoder="none").inputs.shape[3] + 16
    monkeypatch.setattr("noisylab.data.features.SentenceEncoder", None)
    later = own.layout.read(own.source.path, ReadOptions(), own.dataset.ref.root, Notes())[1].images
    assert np.array_equal(later, own.inputs)


def test_a_trial_runs_on_text_and_its_key_follows_the_words():
    settings = {"data.name": saved(text=texts("English", 200)), "data.text_encoder": "none", "train.epochs": 30}
    assert train(settings | {"validation.score": "plain"}, "trial").rows[-1]["val_acc"] > 0.9
    before = spec_of(settings).key
    saved(text=["the match", *texts("English", 200)[1:]])
    assert spec_of(settings).key != before


def test_plain_columns_leave_dates_and_text_out():
    own = read(saved(day=DAYS, text=texts("English", 40), size=np.arange(40) % 7), columns="plain")
    assert [column.name for column in own.layout.columns] == ["size"]
