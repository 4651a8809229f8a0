"""Sizes and CPUs in a unit that the user did not mean."""

import pytest

from support.chart import notes, refusal, render


def limits(**amounts):
    return {"resources": {"limits": amounts}}


@pytest.mark.parametrize(
    ("given", "fault", "likely"),
    [
        ("2000m", "is only 2 bytes, as m means thousandths", "2000Mi"),
        (2048, "is only 2048 bytes", "2048Mi"),
        ("2048", "is only 2048 bytes", "2048Mi"),
        (2, "is only 2 bytes", "2Gi"),
        (1.5, "is only 2 bytes", "1.5Gi"),
        (32, "is only 32 bytes", "32Gi"),
        (2097152, "is only 2097152 bytes", "2097152Ki"),
        ("4Mi", "is only 4194304 bytes", "4Gi"),
        ("2048Ki", "is only 2097152 bytes", "2048Mi"),
        ("2GB", "Kubernetes cannot read", "2Gi"),
        ("2g", "Kubernetes cannot read", "2Gi"),
        ("1.5GiB", "Kubernetes cannot read", "1.5Gi"),
        ("2 Gi", "Kubernetes cannot read", "2Gi"),
        ("2048mb", "Kubernetes cannot read", "2048Mi"),
    ],
)
def test_a_memory_limit_in_the_wrong_unit_is_refused_with_one_that_works(given, fault, likely):
    message = f"resources.limits.memory is {given}, which {fault}: did you mean {likely}?"
    assert message in refusal(**limits(memory=given))
    assert render(**limits(memory=likely)).tika["resources"]["limits"]["memory"] == likely


@pytest.mark.parametrize("given", ["lots", "-2Gi", "Gi", "75%", "2,5Gi"])
def test_a_size_with_no_likely_meaning_is_refused_with_an_example(given):
    assert "such as 512Mi or 2Gi" in refusal(**limits(memory=given))


@pytest.mark.parametrize(
    "given", ["2G", "2000M", "0.5Gi", ".5Gi", "64Mi", "1Ti", "2e9", 2**31, "2147483648000m", 0, "0", "0Gi"]
)
def test_every_form_of_a_real_size_passes(given):
    assert render(**limits(memory=given)).tika["resources"]["limits"]["memory"] == given


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sizer": limits(memory="32m")}, "sizer.resources.limits.memory is 32m"),
        ({"resources": {"requests": {"memory": "1GB"}}}, "resources.requests.memory is 1GB"),
        (limits(**{"ephemeral-storage": "10GB"}), "resources.limits.ephemeral-storage is 10GB"),
        ({"tmpSizeLimit": "500m"}, "tmpSizeLimit is 500m"),
        ({"extraContainers": [{"name": "a"} | limits(memory=64)]}, "[0].resources.limits.memory is 64"),
        ({"extraInitContainers": [{"name": "a"} | limits(memory="1g")]}, "extraInitContainers[0]"),
        (limits(cpu="2 cores"), "resources.limits.cpu is 2 cores"),
        ({"sizer": limits(cpu="1cpu")}, "sizer.resources.limits.cpu is 1cpu"),
    ],
)
def test_the_other_quantities_are_checked_too(values, message):
    assert message in refusal(**values)


def test_one_refusal_names_every_mistake():
    message = refusal(**limits(memory="2GB"), tmpSizeLimit="10GB")
    assert "2Gi?" in message and "10Gi?" in message


@pytest.mark.parametrize(
    ("resources", "warning"),
    [
        ({"requests": {"memory": "1500m"}}, "as m means thousandths: did you mean 1500Mi?"),
        ({"limits": {"cpu": 2000}}, "resources.limits.cpu is 2000, which is 2000 CPUs: did you mean 2000m?"),
        ({"limits": {"cpu": "500M"}}, "did you mean 500m?"),
        ({"limits": {"cpu": "2Gi"}}, "did you mean 2?"),
    ],
)
def test_a_mistake_that_a_running_release_can_have_is_only_a_warning(resources, warning):
    assert warning in notes(resources=resources)


def test_small_requests_and_large_nodes_get_no_warning():
    resources = {"limits": {"cpu": 192}, "requests": {"cpu": "1m", "memory": "16Mi"}}
    assert "warning" not in notes(resources=resources)
