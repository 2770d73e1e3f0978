"""Serving the page, to this machine only."""

import logging
import os
from importlib import resources
from pathlib import Path
from typing import Any

from ..errors import CBQGError, first_line, require_count, require_extra
from ..evaluation.studies import Study
from ..folders import FileName
from ..jobs.decisions import Review
from ..loading import ModelName

logger = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_LARGEST_UPLOAD = "100mb"


def review(
    file: FileName | None = None,
    *,
    model: ModelName | None = None,
    domain: FileName | None = None,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Serve a page to try the generators on, until the process is interrupted.

    Args:
        file: A results file to review there, or a study's folder to rate.
        model: The neural model to try; by default the packaged one.
        domain: The domain model for the syntactic method.
        port: By default the first free one from 7860.
        browser: Whether to open the page in a browser.
    """
    page, address = serve(file, model, domain, port, browser)
    logger.info("The page is at %s. Press Ctrl+C to stop; every decision is already saved.", address)
    page.block_thread()


def serve(
    file: FileName | None, model: ModelName | None, domain: FileName | None, port: int | None, browser: bool
) -> tuple[Any, str]:
    """The running page, and its address."""
    require_extra("review", "gradio")
    if port is not None:
        require_count("port", port, most=65535)
    subject = None if file is None else Study(file) if Path(file).is_dir() else Review(Path(file))
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    # Gradio would sum up all earlier events after each one, and so slow down as a review goes on.
    os.environ["GRADIO_ANALYTICS_CACHE_FREQUENCY"] = str(10**9)
    import gradio
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from . import rating, reviewing, trying

    with gradio.Blocks(title="cbqg", analytics_enabled=False, delete_cache=(600, 600)) as page:
        if isinstance(subject, Review):
            with gradio.Tab("Review"):
                reviewing.build(page, subject)
        if isinstance(subject, Study):
            with gradio.Tab("Rate"):
                rating.build(subject)
        with gradio.Tab("Try"):
            trying.build(model, domain)
    own = resources.files(__package__)
    try:
        _, address, _ = page.launch(
            server_name=_LOOPBACK,
            server_port=port,
            share=False,
            mcp_server=False,
            ssr_mode=False,
            inbrowser=browser,
            quiet=True,
            prevent_thread_lock=True,
            footer_links=[],
            max_file_size=_LARGEST_UPLOAD,
            theme=gradio.themes.Base(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
            css=(own / "page.css").read_text(),
            head="".join(f"<script>{(own / name).read_text()}</script>" for name in ("keys.js", "turns.js")),
            # Else a web site could reach the page, by pointing a name of its own at this machine.
            app_kwargs={"middleware": [Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"])]},
        )
    except OSError as error:
        raise CBQGError(f"Cannot open the page: {first_line(error).partition('. ')[0]}; try another --port.") from error
    return page, address
