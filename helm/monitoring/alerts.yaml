# Prometheus alert rules for tika-sizer. Each `runbook` is an entry in its manual.
groups:
  - name: tika-sizer
    rules:
      - alert: TikaDocumentsFailing
        expr: increase(tika_sizer_documents_failed_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A document has failed, and `tika-sizer status` names it: {{ $labels.reason }}."
          runbook: docs/monitoring.md#tikadocumentsfailing

      # A burst is what the gate is for, so only a queue that never empties counts.
      - alert: TikaRequestsWaiting
        expr: tika_sizer_requests_waiting > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Requests have been waiting in the gate for a quarter of an hour.
          runbook: docs/monitoring.md#tikarequestswaiting

      # A child is a tesseract that is run again, which costs no document.
      - alert: TikaGuardKilling
        expr: sum without (victim) (increase(tika_sizer_guard_kills_total{victim!="child"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The guard has ended a process of Tika's to keep it within its memory limit.
          runbook: docs/monitoring.md#tikaguardkilling

      - alert: TikaGuardBlind
        expr: tika_sizer_finding{code="guard-blind"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The guard cannot see or signal Tika, so the kernel may kill all of it.
          runbook: docs/monitoring.md#tikaguardblind

      - alert: TikaGuardCannotHelp
        expr: max_over_time(tika_sizer_finding{code="guard-cannot-help"}[5m]) == 1
        labels: {severity: critical}
        annotations:
          summary: Memory is at the trip line, and ending a fork would not free it.
          runbook: docs/monitoring.md#tikaguardcannothelp

      # No client is told of these two. The finding also shows a time-out that came before the first scrape.
      - alert: TikaOcrTimedOut
        expr: tika_sizer_finding{code="ocr-timed-out"} == 1
        labels: {severity: critical}
        annotations:
          summary: Tika gave up on a scanned page, and may have answered 200 without its text.
          runbook: docs/monitoring.md#tikaocrtimedout

      - alert: TikaAsyncDocumentLost
        expr: increase(tika_sizer_async_documents_lost_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The guard has ended a fork with a document from /async, which Tika does not try again.
          runbook: docs/monitoring.md#tikaasyncdocumentlost

      - alert: TikaMemoryNearLimit
        expr: avg_over_time(tika_sizer_memory_used_bytes[5m]) / tika_sizer_memory_limit_bytes > 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Tika has used more than 85% of its memory limit for a quarter of an hour.
          runbook: docs/monitoring.md#tikamemorynearlimit

      - alert: TikaForksFailing
        expr: increase(tika_sizer_fork_exits_total{reason=~"kernel|out-of-memory|timeout|crash|ocr|no-start"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A fork has failed, and a request with it: {{ $labels.reason }}."
          runbook: docs/monitoring.md#tikaforksfailing

      # Tika itself kills each fork after some thousands of documents, which can look the same. So one is no alarm.
      - alert: TikaForksVanishing
        expr: increase(tika_sizer_fork_exits_total{reason="unknown"}[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: Forks keep ending for no known reason.
          runbook: docs/monitoring.md#tikaforksvanishing

      - alert: TikaSizerWarning
        expr: tika_sizer_finding{level=~"warning|error", code!~"guard-blind|guard-cannot-help|ocr-timed-out"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The finding {{ $labels.code }} stands."
          runbook: docs/monitoring.md#tikasizerwarning

      # A pod that has been removed is no target any more, and has no `up`.
      - alert: TikaSizerGone
        expr: tika_sizer_up == 0 or (up == 0 and last_over_time(tika_sizer_up[1d]))
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The sizer does not answer, so Tika may be unguarded.
          runbook: docs/monitoring.md#tikasizergone
