import shutil
from datetime import UTC, datetime

import pytest

from recalld.agents.hooks.contract import Moment
from recalld.briefs import answers
from recalld.briefs.calls import Call
from recalld.briefs.intent import Intent
from recalld.briefs.matches import WeighedPrompt
from recalld.consumers import projections
from recalld.core.settings import Embeddings
from recalld.daemon import control
from recalld.episodes import stored
from recalld.history import projects
from recalld.search import vectors
from recalld.search.embedders import ModelError, open_embedder
from recalld.search.embedders.remote import RemoteEmbedder

CAR, DOCTOR = "My car will not start.", "The doctor is in."


@pytest.fixture
def history(history):
    history.add("garage", CAR, days_ago=2)
    history.add("clinic", DOCTOR, {"kind": "tool_result", "text": "exit 0"}, days_ago=1)
    return history


@pytest.fixture
def folder(history, tmp_path):
    """A copy of the default model."""
    history.use()
    open_embedder(history.instance, history.settings, download=True)
    name = history.settings.model.replace("/", "--")
    return shutil.copytree(history.instance.cache / "models" / name, tmp_path / "model")


def progress(history):
    found = vectors.progress(history.connection, history.settings)
    return found.embedded, found.total


def test_the_default_model_finds_by_meaning_and_again_after_a_rest(history):
    history.use()
    history.embed()
    before = history.search("broken automobile")
    assert not before.degraded and [hit.text for hit in before.results] == [CAR]
    history.searcher.rest()
    assert history.search("broken automobile") == before


def test_a_folder_serves_as_the_model_and_its_loss_degrades_search(history, folder):
    history.use(model=str(folder))
    history.embed()
    assert history.texts("broken automobile") == [CAR]
    (folder / "onnx/model_quantized.onnx").write_bytes(b"not a model")
    for cause in ("cannot run the model", "there is no model.onnx"):
        history.use(model=str(folder))
        found = history.search("car")
        assert [hit.text for hit in found.results] == [CAR]
        assert found.degraded and cause in found.reason and str(folder) in found.reason
        shutil.rmtree(folder, ignore_errors=True)


def test_a_damaged_or_unwritable_cache_does_not_stop_a_model(history, folder, tmp_path):
    history.pipeline.environ["RECALLD_CACHE"] = str(tmp_path / "cache")
    history.use(model=str(folder))
    expected = history.searcher.embed([CAR])
    [weights] = (tmp_path / "cache").rglob("weights")
    history.searcher.rest()
    weights.write_bytes(b"cut short")
    assert history.searcher.embed([CAR]) == pytest.approx(expected, abs=1e-4)
    shutil.rmtree(tmp_path / "cache/models")
    (tmp_path / "cache/models").touch()
    history.searcher.rest()
    assert history.searcher.embed([CAR]) == pytest.approx(expected, abs=1e-4)


def test_a_search_never_waits_for_a_download(history):
    history.use(model="example/absent")
    found = history.search("car")
    assert found.results and found.degraded and "not downloaded" in found.reason


def test_prose_is_embedded_newest_first_and_once(history, endpoint, monkeypatch):
    monkeypatch.setattr("recalld.consumers.embedder._BATCH", 1)
    history.add("again", CAR, days_ago=3)
    history.add("latest", "Written last.")
    history.use(url=endpoint.url, model="small")
    assert "4 messages not embedded yet" in history.search("car").notices[0]
    assert progress(history) == (0, 4)
    history.embed()
    assert endpoint.texts[-3:] == ["Written last.", DOCTOR, CAR] and progress(history) == (4, 4)
    projections.reset_everything(history.connection)
    history.pipeline.sync()
    history.embed()
    assert endpoint.texts.count(CAR) == 1 and history.texts("physician") == [DOCTOR]


def test_asks_and_closing_replies_are_embedded_before_the_replies_in_between(
    history, endpoint, monkeypatch
):
    monkeypatch.setattr("recalld.consumers.embedder._BATCH", 1)
    replies = ({"kind": "reply", "text": text} for text in ("Let me look.", "It was the belt."))
    history.add("latest", "What squeals?", *replies)
    history.use(url=endpoint.url, model="small")
    history.embed()
    order = ["It was the belt.", "What squeals?", DOCTOR, CAR, "Let me look."]
    assert [text for text in endpoint.texts if text in order] == order


def test_the_time_left_is_known_while_the_embedder_works(history, endpoint, monkeypatch):
    seen = []

    def look(connection):
        seen.append(vectors.progress(connection, history.settings))
        assert control.embedding_seconds_left(history.instance) == seen[-1].seconds_left

    monkeypatch.setattr("recalld.consumers.embedder._BATCH", 1)
    monkeypatch.setattr("recalld.consumers.embedder._ESTIMATE_SECONDS", 0)
    monkeypatch.setattr("recalld.consumers.embedder.yield_to_capture", look)
    history.use(url=endpoint.url, model="small")
    history.embed()
    look(history.connection)
    states = [(found.embedded, bool(found.seconds_left)) for found in seen]
    assert states == [(0, False), (1, True), (2, False)]


def test_the_model_does_not_read_markup(history, endpoint):
    history.add("marked", "## Cause\n- **C++** and `C#` differ\n|-----|", "-----")
    history.use(url=endpoint.url, model="small")
    history.embed()
    read = [text.split() for text in endpoint.texts]
    assert ["Cause", "C++", "and", "C#", "differ"] in read and ["-----"] in read


def test_the_former_model_answers_until_the_new_one_has_caught_up(history, endpoint):
    history.use(url=endpoint.url, model="small")
    history.embed()
    history.use(url=endpoint.url, model="large")
    embedder = open_embedder(history.instance, history.settings, download=False)
    model = vectors.check_weights(history.connection, history.settings, embedder).id
    newest = vectors.waiting(history.connection, model)["number"][:1].tolist()
    vectors.fill(history.connection, model, embedder, newest)
    halfway = history.search("automobile")
    assert progress(history) == (1, 2)
    assert not halfway.degraded and [hit.text for hit in halfway.results] == [CAR]
    history.embed()
    del endpoint.models["small"]
    assert history.texts("automobile") == [CAR]
    stored = "SELECT DISTINCT model, vector_dims(embedding) FROM vectors"
    assert history.connection.execute(stored).fetchall() == [(model, 500)]


def test_a_prompt_is_not_compared_with_what_another_model_embeds(history, endpoint):
    text, cause = "Why will my car not start?", "The car did not start as frost had drained a cell."
    history.add("garage", {"kind": "reply", "text": cause}, days_ago=2)
    endpoint.models["twin"] = endpoint.models["small"]
    history.use(url=endpoint.url, model="small")
    history.embed()
    connection = history.connection
    sessions = [number for (number,) in connection.execute("SELECT number FROM sessions")]
    [episode] = [e for e in stored.of_sessions(connection, sessions) if e.detail.conclusions]
    call = Call(moment=Moment.PROMPT, tool="codex", at=datetime.now(UTC), session="s", prompt=text)

    def embedded_again(model):
        history.use(url=endpoint.url, model=model)
        project, intent = projects.scope(connection, "shop"), Intent.of(text, history.searcher)
        prompt = WeighedPrompt(connection, history.searcher, project, call, intent)
        assert prompt.meaning
        endpoint.texts.clear()
        answers.to(prompt, episode, by_meaning=True)
        assert cause in endpoint.texts and prompt.chore_likeness != 0
        return text in endpoint.texts

    assert [embedded_again("small"), embedded_again("twin")] == [False, True]


def test_other_weights_under_the_same_name_are_noticed(history, endpoint):
    history.use(url=endpoint.url, model="small")
    history.embed()
    endpoint.models["small"] = 300
    found = history.search("car will")
    assert found.results and found.degraded and "model has changed" in found.reason
    history.embed()
    assert history.texts("automobile") == [CAR]


def test_an_endpoint_gets_its_key_and_batches_that_it_accepts(history, endpoint):
    endpoint.key, endpoint.most_inputs = "right-key", 1
    settings = {"url": endpoint.url.removesuffix("/v1"), "model": "small", "api_key_variable": "K"}
    history.use(**settings)
    assert "variable K" in history.search("car").reason
    history.pipeline.environ["K"] = "wrong-key"
    history.use(**settings)
    reason = history.search("car").reason
    assert "401" in reason and "wrong-key" not in reason
    history.pipeline.environ["K"] = "right-key"
    history.use(**settings)
    history.embed()
    assert history.texts("automobile") == [CAR]


def test_a_text_that_is_too_long_for_an_endpoint_is_embedded_in_parts(endpoint):
    endpoint.longest_text = 100
    settings = Embeddings(url=endpoint.url, model="small")
    embedder, text = RemoteEmbedder(settings, {}), "and so on " * 30 + "the car"
    _, vector = embedder.embed(["short", text])
    assert "".join(endpoint.texts) == "short" + text
    assert vector @ embedder.read_query("automobile").vector > 0.01
    assert vector @ embedder.read_query(text).vector == pytest.approx(1)


def test_a_failing_endpoint_degrades_search_with_the_cause(history, endpoint):
    for fault, cause in (
        ((429, "Rate limit reached"), "429 Rate limit"),
        ((500, "out of memory"), "500 out of memory"),
        ((200, "<html>"), "did not answer with embeddings"),
        ((200, '{"data": []}'), "one vector for each"),
        ((200, '{"data": [{"embedding": [NaN]}]}'), "one vector for each"),
    ):
        endpoint.fault = fault
        history.use(url=endpoint.url, model="small")
        found = history.search("car")
        assert found.results and found.degraded and cause in found.reason
        with pytest.raises(ModelError, match=cause):
            history.embed()


def test_safetensors_weights_give_the_vectors_that_their_onnx_export_does(history):
    from huggingface_hub import snapshot_download

    history.use()
    exported = open_embedder(history.instance, history.settings, download=True).embed([CAR])
    folder = history.instance.cache / "models" / "safetensors-MiniLM"
    files = ["config.json", "tokenizer.json", "model.safetensors"]
    if not all((folder / name).is_file() for name in files):
        name = "sentence-transformers/all-MiniLM-L6-v2"
        snapshot_download(name, local_dir=folder, allow_patterns=files)
    history.use(model=str(folder))
    for _ in range(2):
        assert history.searcher.embed([CAR])[0] @ exported[0] > 0.98
        history.searcher.rest()
