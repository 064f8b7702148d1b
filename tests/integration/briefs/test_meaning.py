"""What a prompt brings with the default model."""

import pytest

from recalld.consumers.embedder import catch_up
from recalld.search import vectors
from recalld.search.embedders import open_embedder
from recalld.service import repositories
from tests.integration.briefs.work import commit, work

WORK = {
    "Charge VAT on shipping": "Shipping costs now carry VAT at the rate of the dearest item.",
    "The nightly backup fills the disk": "Old backups are now deleted after fourteen days.",
    "Add a sitemap": "The sitemap lists every product page, and is rebuilt each night.",
    "Customers get the order confirmation email twice": (
        "The order confirmation email was sent twice because the payment webhook retries."
        " The webhook now ignores an order that it has confirmed already."
    ),
}


@pytest.fixture
def configure(instance):
    instance.folder("state")
    instance.config_path.write_text("")


@pytest.fixture
def embed(instance, connection, services, pipeline, monkeypatch):
    monkeypatch.setattr("recalld.consumers.embedder.yield_to_capture", lambda _: None)

    def catch_up_now():
        pipeline.sync()
        settings = instance.settings.embeddings
        embedder = open_embedder(instance, settings, download=True)
        model = vectors.check_weights(connection, settings, embedder)
        instance.folder("run")
        catch_up(connection, model.id, embedder, estimate_path=instance.estimate_path)
        services.searcher.warm()

    return catch_up_now


def test_finished_work_is_found_in_other_words_and_shared_words_alone_are_not(session, embed):
    *_, mailer = (session().talk(ask, outcome) for ask, outcome in WORK.items())
    embed()

    [item] = session().prompt("Buyers complain about duplicate confirmation emails, fix it").items

    assert item.id == mailer.id and "near in meaning" in item.why
    assert session().prompt("Sort the product page by payment method and order date").text == ""


def test_a_new_task_finds_the_commit_that_did_it_in_other_words(
    instance, connection, shop, session, embed
):
    for ask, outcome in WORK.items():
        session().talk(ask, outcome)
    line = work(maker := session(), shop, "Go through the review", "stock.py", "All is done.", 0)
    commit(shop, "stock.py", line, "fix(stock): guard the reservation cache with a mutex")
    embed()
    repositories.commits(instance, connection, 60)
    request = "Parallel checkouts race on the reservation cache, so put a mutex around it"

    [item] = session().prompt(request).items

    assert item.id == maker.id and "guard the reservation cache" in item.text
    assert session().prompt("Chart the reservation cache's size on the admin page").text == ""
    assert session().prompt("Put a mutex around the reservation cache").text != ""
    assert session().prompt("Put a mutex around the reservation cache, for #482").text == ""
    (under_way := session()).prompt("Add a sitemap for the blog")
    assert under_way.prompt(request).text == ""


def test_texts_in_a_language_that_the_model_lacks_are_matched_by_words(desk, session, embed):
    note = desk.correct("Цены хранятся в рублях", "Цены хранятся в копейках, целыми числами")
    embed()

    assert session().prompt("Добавь кнопку выхода на страницу профиля").text == ""
    assert [item.id for item in session().prompt("Где хранятся цены товаров?").items] == [note.id]
