import asyncio

import pytest

from flowstudio.engine.host import BlockError
from tests.servers import ConnectedHost, certificate, mail_server


@pytest.fixture
def send(run_block, tmp_path):
    def send(box, input=None, settings=None, password="mail-password", **config):
        host = ConnectedHost(tmp_path)
        connection = host.add("smtp", password, **{**box.settings, "username": "me", **(settings or {})})
        return run_block(
            "email.send", {"connection": connection, "to": "a@example.com", **config}, input, host=host
        )

    return send


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_mail_arrives_whole_over_tls(send, tmp_path, security):
    tls, authority = certificate(tmp_path)
    (tmp_path / "Bär.xlsx").write_bytes(b"\0\xff")
    async with mail_server(tls, security) as box:
        await send(
            box,
            ["b@example.com"],
            {"ca_file": authority},
            to='"Doe; Zoë" <a@example.com>; c@example.com,',
            bcc="{{ input }}",
            subject="Grüße",
            body="One\n.\nTwo é",
            attachments=["Bär.xlsx"],
        )
    (mail,) = box.mails
    assert mail.recipients == ["a@example.com", "c@example.com", "b@example.com"]
    assert (mail["Subject"], mail["Bcc"]) == ("Grüße", None)
    assert mail.get_body().get_content().splitlines() == ["One", ".", "Two é"]
    assert [(each.get_filename(), each.get_content()) for each in mail.iter_attachments()] == [
        ("Bär.xlsx", b"\0\xff")
    ]


@pytest.mark.parametrize("fault", ["unknown authority", "other name", "no TLS"])
async def test_the_password_goes_only_to_a_verified_server(send, tmp_path, fault):
    tls, authority = certificate(tmp_path, "other.test" if fault == "other name" else "127.0.0.1")
    async with mail_server(None if fault == "no TLS" else tls, "starttls") as box:
        with pytest.raises(BlockError, match=r"not trusted|STARTTLS"):
            await send(box, settings={"ca_file": authority if fault == "other name" else ""})
    assert not box.logins


@pytest.mark.parametrize("field", ["subject", "to", "cc", "reply_to", "sender"])
@pytest.mark.parametrize("rest", ["\r\nBcc: x@example.com", " =?utf-8?q?=0ABcc:_x@example.com?="])
async def test_a_value_cannot_add_a_header(send, field, rest):
    async with mail_server() as box:
        with pytest.raises(BlockError):
            await send(box, f"a@example.com{rest}", **{field: "{{ input }}"})
    assert not box.mails


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"password": "wrong-password"}, "refused the user name or password"),
        ({"cc": "nobody@example.com"}, "refused nobody@example.com, so nothing was sent"),
        ({"to": "a@example.com b@example.com"}, "Expected email addresses"),
        ({"to": "{{ input }}"}, "nobody to send to"),
        ({"attachments": ["gone.pdf"]}, "does not exist"),
    ],
)
async def test_a_mail_that_cannot_go_says_why(send, config, message):
    async with mail_server() as box:
        with pytest.raises(BlockError, match=message):
            await send(box, **config)
    assert not box.mails


async def test_a_notification_reaches_the_host(run_block, caplog):
    caplog.set_level("INFO")
    await run_block("notify", {"title": "Done", "message": "{{ input }} rows"}, 3)
    assert "Done: 3 rows" in caplog.text


@pytest.mark.parametrize(("html", "sent"), [("{{ input }}<br>", "&lt;b&gt;<br>"), (" {{ input }}\n", "<b>")])
async def test_a_value_in_html_stays_text_unless_it_is_the_whole_page(send, html, sent):
    async with mail_server() as box:
        await send(box, "<b>", html=html)
    assert box.mails[0].get_body(("html",)).get_content().strip() == sent


async def test_a_steps_timeout_replaces_the_limit_for_one_command(send, monkeypatch):
    async def accept_slowly(*arguments):
        await asyncio.sleep(0.3)
        return "250 OK"

    monkeypatch.setattr("flowstudio.blocks.messages.smtp.COMMAND_SECONDS", 0.1)
    async with mail_server() as box:
        box.handle_DATA = accept_slowly
        with pytest.raises(BlockError, match="in time"):
            await send(box)
        assert (await send(box, timeout=60_000))["recipients"] == ["a@example.com"]
