"""--report-html, and the report's fields for accounting."""

import getpass
import json
import re
import time
from datetime import datetime
from html.parser import HTMLParser
from pathlib import Path

from support import mpi_probe, on_cluster, run


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(Path("page.html").read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data

    def share(self, rank, use):
        """From the tooltip of the rank's row, in percent."""
        return int(re.search(rf"rank {rank} on [^\n]*(?:\n[\w ]+: \d+%)*?\n{use}: (\d+)%", self.text)[1])


def test_the_findings_come_first_and_the_timeline_shows_who_waited():
    program = mpi_probe("mpich4", "mpi_time_probe.c")
    result = run(f"$L --oversubscribe --report-html page.html -n 2 {program} heavy light")
    assert (result.status, result.err) == (0, "")
    page = Page()
    assert page.text.index("kept rank 0 waiting") < page.text.index("Timeline")
    assert page.share(0, "in MPI") > page.share(1, "in MPI") and page.share(1, "computing") > page.share(0, "computing")


def test_the_page_stands_alone_and_text_stays_text():
    word = '</title></h1><script>x</script><img src="x">&amp;'
    assert run(f"$L --report-html page.html true '{word}' $'\\xff\\e'").status == 0
    page = Page()
    assert word in page.text and "svg" in page.tags
    assert not page.tags & {"script", "img", "link"} and not page.attributes & {"src", "href"}


def test_time_spent_waiting_for_a_reader_is_shown():
    run("$L --report-html page.html head -c 100M /dev/zero | (sleep 1; cat >/dev/null)")
    assert Page().share(0, "waiting for output") > 0


def test_a_failed_job_on_several_hosts_has_a_row_for_each_rank():
    assert on_cluster("--nodes 2", "$L --report-html page.html -hosts node1,node2 sh -c 'sleep .5; exit 3'").status == 3
    page = Page()
    assert "status 3" in page.text and page.share(0, "idle") > 0 and page.share(1, "idle") > 0


def test_a_file_that_cannot_be_written_is_refused_before_the_job_runs():
    for options in ("--report-html absent/page.html", "--report-html same --report-json same"):
        result = run(f"$L {options} echo ran")
        assert (result.status, result.out) == (125, "") and options.split()[1] in result.err


def test_the_json_says_who_started_the_job_and_when():
    before = int(time.time())
    assert run("PBS_JOBID=7.server $L -rmk user --report-json a.json true && $L --report-json b.json true").status == 0
    batch, plain = (json.loads(Path(name).read_text()) for name in ("a.json", "b.json"))
    assert (batch["user"], batch["batch_job_id"], plain["batch_job_id"]) == (getpass.getuser(), "7.server", None)
    assert before <= datetime.strptime(batch["start_time"], "%Y-%m-%dT%H:%M:%S%z").timestamp() <= time.time()
