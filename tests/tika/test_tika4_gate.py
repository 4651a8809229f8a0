"""The gate before real Tika 4."""

import json

import pytest

from support import tika
from tika import clients
from tika.gate_checks import (
    assert_alike,
    assert_names_each_kind_of_culprit,
    both_sides,
    start,
)

MODES = {
    "one-fork": {"numClients": 1},
    "two-forks": {"numClients": 2},
    "shared": {},
}


class TestClients:
    @pytest.fixture(scope="class")
    def sides(self, tmp_path_factory):
        config = {"server": {"maxRequestSizeBytes": clients.UPLOAD_LIMIT}}
        with both_sides(tmp_path_factory.mktemp("sides"), tika.Tika4, config) as ports:
            yield ports

    @pytest.mark.parametrize("client", clients.ALL)
    def test_a_client_cannot_tell_that_the_gate_is_there(self, sides, client):
        assert_alike(client, sides)

    def test_a_413_in_the_middle_of_an_upload_reaches_the_client(self, sides):
        assert [clients.refused_midway(port) for port in sides] == [(413, 413)] * 2


@pytest.mark.parametrize("mode", MODES)
def test_good_documents_come_back_beside_each_kind_of_culprit_which_is_named(deployment, mode):
    limits = {"timeout-limits": {"progressTimeoutMillis": 30_000}}
    deployment.config.write_text(json.dumps({"server": {}, "pipes": MODES[mode], "parse-context": limits}))
    server = start(deployment, tika.Tika4, "2Gi", "--config", deployment.config)
    assert_names_each_kind_of_culprit(deployment, server)
