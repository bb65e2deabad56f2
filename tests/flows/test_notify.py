import base64
import logging
import re

import pandas as pd
import pytest

import kohmap
from kohmap.data.simulated import simulate_market
from kohmap.flows.steps import Request
from kohmap.flows.steps.notify import Message, Notifier
from tests.inboxes import SECRET, mailbox
from tests.iss_server import IssServer
from tests.stores import day


@pytest.fixture
def run(tmp_path):
    """A daily run on which old dates do not count as stale."""
    config = tmp_path / "desk.toml"
    config.write_text(
        'preset = "short"\n[source]\nstale_after_days = 30000\n'
        '[alerts]\nevents = ["regime", "unfamiliar"]'
    )
    options = {"store": tmp_path / "store", "config": config, "symbol": "IMOEX"}
    return lambda bars, **more: kohmap.run(bars, report=False, **options, **more)


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Bars, and the row of a regime change with no other news around it."""
    bars, store = simulate_market(400, seed=2).bars, tmp_path_factory.mktemp("story")
    kohmap.backfill(bars, store=store, config="short", symbol="IMOEX")
    history = kohmap.open(store).history()[20:]
    changed, odd = history["regime_days"] == 1, history["unfamiliar"]
    alone = (changed | odd).rolling(5, center=True).sum() == 1
    return bars, bars.index.get_loc(history.index[changed & ~odd & alone][0])


def test_a_regime_change_is_told_once(inbox, run, story):
    bars, change = story
    run(bars[: change - 1])
    run(bars[:change])
    assert inbox.titles == []
    regime = run(bars[: change + 1]).card.regime
    run(bars[: change + 1])
    run(bars[: change + 2])
    assert inbox.titles == [f"IMOEX: regime forecast changed to {regime}"]


def test_an_unfamiliar_day_is_told_even_when_a_later_run_catches_up(inbox, run, story):
    bars, odd = story[0].copy(), 390
    bars.iloc[odd:, :4] *= 0.72
    run(bars[: odd - 1])
    run(bars[: odd + 2])
    (message,) = inbox.messages
    assert message["message"].count(f"{day(bars, odd)} A day unlike any before: IMOEX") == 1


def test_an_unfinished_day_is_told_only_once_it_is_over(inbox, run, story, monkeypatch):
    bars, change = story
    run(bars[:change])
    for hour, messages in ((12, 0), (23, 1)):
        now = bars.index[change].to_pydatetime().replace(hour=hour, minute=59)
        monkeypatch.setattr("kohmap.data.reader.unfinished.moscow_now", lambda now=now: now)
        card = run(bars[: change + 1]).card
        assert (card.regime_days, card.provisional, len(inbox.titles)) == (
            1,
            not messages,
            messages,
        )


def test_backfilled_days_are_never_told(inbox, run, story, tmp_path):
    bars, change = story
    run(bars[: change - 1])
    kohmap.backfill(bars[: change + 1], store=tmp_path / "store", config=tmp_path / "desk.toml")
    run(bars[: change + 2])
    assert inbox.titles == []


def test_what_could_not_be_delivered_is_sent_later_and_no_secret_is_kept(
    inbox, run, story, tmp_path, caplog, capfd, prefect_server
):
    bars, change = story
    caplog.set_level(logging.DEBUG)
    run(bars[:change])
    inbox.down = True
    run(bars[: change + 1], direct=False)
    inbox.down = False
    run(bars[: change + 1], direct=False)
    assert len(inbox.titles) == 1

    kinds = ("flow_runs", "task_runs", "logs", "artifacts")
    seen = [prefect_server.post(f"/{kind}/filter", json={}).text for kind in kinds]
    stored = [
        f"{p}{p.read_bytes() if p.is_file() else ''}" for p in (tmp_path / "store").rglob("*")
    ]
    assert SECRET not in "".join([caplog.text, *capfd.readouterr(), *seen, *stored])


def test_a_failure_is_told_once_until_it_has_passed(inbox, run, story, tmp_path):
    for works in (False, False, True, False):
        if works:
            run(story[0][:130])
        else:
            with pytest.raises(kohmap.InputError):
                run(tmp_path / "absent.csv")
    assert inbox.titles == ["kohmap: the run failed"] * 2


def test_a_failure_with_another_cause_is_told_too(inbox, tmp_path):
    with IssServer() as exchange:
        (tmp_path / "desk.toml").write_text(f'[source]\nurl = "{exchange.url}"\nretries = 0')
        for exchange.always in (503, 503, 403):
            with pytest.raises(kohmap.KohmapError):
                kohmap.run(store=tmp_path, config=tmp_path / "desk.toml")
    assert [re.search(r"answered (\d+)", m["message"])[1] for m in inbox.messages] == ["503", "403"]


def test_a_message_goes_out_though_the_store_cannot_be_written(inbox, tmp_path):
    (tmp_path / "notified").write_text("in the way of the folder")
    Notifier.from_environment(Request("daily", tmp_path)).send(Message("key", "Full", "No space"))
    assert inbox.titles == ["Full"]


def test_each_service_gets_what_it_can_take(inbox, monkeypatch, tmp_path):
    page, text = tmp_path / "page.html", "рост " * 2000
    page.write_text("<p>page</p>")
    with mailbox() as mail:
        # Mattermost takes 4,000 characters.
        chat = f"mmost://127.0.0.1:{inbox.port}/{SECRET}"
        monkeypatch.setenv("KOHMAP_NOTIFY", f"{mail.url} {chat}")
        notifier = Notifier.from_environment(Request("daily", tmp_path))
        for _ in range(2):
            notifier.send(Message("key", "Сводка", text, page))
    ((letter,), (post,)) = mail.messages, inbox.messages
    assert letter["Subject"] == "Сводка"
    assert letter.get_body().get_content().replace("&nbsp;", " ").count("рост") == 2000
    assert [file.get_filename() for file in letter.iter_attachments()] == ["page.html"]
    assert 3900 < len(post["text"]) <= 4000


def test_telegram_gets_its_full_length_and_text_stays_text(inbox, monkeypatch, tmp_path):
    monkeypatch.setenv("KOHMAP_NOTIFY", "tgram://123456789:token/42")
    notifier = Notifier.from_environment(Request("daily", tmp_path))
    (service,) = notifier.targets["1"]
    service.notify_url, service.request_rate_per_sec = f"http://127.0.0.1:{inbox.port}/bot", 0
    for lines in (38, 80):
        notifier.send(Message(str(lines), "<i>A&B", "\n".join(["да " * 30 + "<b>"] * lines)))
    whole, cut = (post["text"] for post in inbox.messages)
    assert whole.startswith("<b>&lt;i&gt;A&amp;B</b>")
    assert [line[-12:] for line in whole.splitlines()[1:]] == ["да &lt;b&gt;"] * 38
    assert 3900 < len(cut) <= 4096


def test_the_note_is_sent_once_when_the_desk_is_complete_or_in_the_morning(
    inbox, bars, tmp_path, monkeypatch
):
    (tmp_path / "in").mkdir()
    (tmp_path / "desk.toml").write_text(
        'preset = "short"\nsymbols = ["AAA", "BBB"]\nsend_note = true\n[run]\nworkers = 1\n'
        '[source]\npath = "in"\nstale_after_days = 30000'
    )

    def notes_after(first, second, hours):
        """A run so many hours into the day of the first symbol's last bar."""
        now = bars.index[first - 1].to_pydatetime() + pd.Timedelta(hours=hours)
        monkeypatch.setattr("kohmap.flows.steps.announce.moscow_now", lambda: now)
        bars[:first].to_csv(tmp_path / "in/AAA.csv")
        (bars[:second] * 2).to_csv(tmp_path / "in/BBB.csv")
        kohmap.run(store=tmp_path / "store", config=tmp_path / "desk.toml", report=False)
        return [message for message in inbox.messages if message["attachments"]]

    assert notes_after(140, 139, hours=20) == []
    (note,) = notes_after(140, 140, hours=24)
    assert day(bars, 139) in note["title"]
    page = base64.b64decode(note["attachments"][0]["base64"])
    assert b"href=" in (tmp_path / "store/note-desk.html").read_bytes().partition(b"<body>")[2]
    assert page == kohmap.open(tmp_path / "store").note(tmp_path / "alone.html").read_bytes()
    assert len(notes_after(141, 140, hours=24)) == 1
    assert len(notes_after(141, 140, hours=30)) == 2
    assert len(notes_after(141, 141, hours=31)) == 2


def test_a_stale_source_is_told_once_and_a_fresh_one_never(inbox, bars, tmp_path):
    for _ in range(2):
        card = kohmap.run(bars, store=tmp_path, symbol="OLD", report=False).card
    assert "stale" in card.notices[0]
    bars.index = pd.bdate_range(
        end=pd.Timestamp.today() - pd.Timedelta(days=1), periods=700, normalize=True, name="date"
    )
    assert not kohmap.run(bars, store=tmp_path, symbol="NEW", report=False).card.notices
    assert inbox.titles == ["OLD: the source is stale"]


def test_a_wrong_url_is_refused_without_being_shown(monkeypatch, bars, tmp_path):
    monkeypatch.setenv("KOHMAP_NOTIFY", f"nonesuch://{SECRET}")
    with pytest.raises(kohmap.InputError, match="URL number 1") as refusal:
        kohmap.run(bars, store=tmp_path)
    assert SECRET not in str(refusal.value)
