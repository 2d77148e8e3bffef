# Failed tests. They outrank other errors in their step, because tests that pass print errors too.
rules:
- kind: test-failure
  cause: test
  when: ["E   "]
  match: '^E {3,}(?P<key>\S.{0,200})'
  example: "E       assert 3 == 4"
- kind: test-failure
  cause: test
  when: ["FAILED ", "ERROR "]
  match: '^(?:FAILED|ERROR) \S+\.py(?:::| - |$)'
  example: "FAILED tests/test_a.py::test_sum - assert 3 == 4"
- kind: test-failure
  cause: test
  when: ["FAIL: ", "ERROR: "]
  match: '^(?:FAIL|ERROR): \w+ \([\w.]+\)'
  then: '^(?:[\w.]+\.)?\w*(?:Error|Exception)\b(?!: Failed to import test)'
  hint: Run this test alone with python -m unittest; skip it if it needs what the build root lacks.
  example: "FAIL: test_sum (tests.test_a.Sums.test_sum)"
- kind: test-failure
  cause: test
  when: ["***Failed", "***Exception", "***Timeout", "***Not Run", "Subprocess aborted***"]
  match: 'Test +#\d+: (?!.*\(Disabled\))'
  hint: Rerun with ctest --output-on-failure -R NAME. Exclude a test that needs a GPU with -E.
  hints: {cukiln-cmake: "A build has no GPU and no network. Leave out a test that needs one with `options.skip_tests` in matrix.yaml."}
  example: "2/3 Test #2: gemm .............***Failed    0.01 sec"
- kind: test-failure
  cause: test
  when: [": Failure", "[  FAILED  ] ", ": FAILED:", "FAIL!  : ", ": error: in \"", "fatal error: in \"", ": ERROR: CHECK",
         "Bail out!", "Failed example:"]
  match: '^\S+:\d+: (?:Failure$|FAILED:|ERROR: CHECK)|\[  FAILED  \] \D|FAIL!  : |\S+ (?:fatal )?error: in "|(?:not ok .*)?Bail out!|Failed example:$'
  example: "gemm_test.cc:12: Failure"
- kind: test-failure
  cause: test
  when: ["FAIL: ", "XPASS: ", " FAILED (", " - exited with status", " - missing test plan"]
  match: '^(?:FAIL|XPASS): (?!\d+$)\S|ERROR: \S+ - (?:exited|missing)|\d+: .* FAILED \(\S+\.at:'
  hint: Under automake, the output of the failed tests is in test-suite.log.
  example: "FAIL: tests/roundtrip.sh"
- kind: test-failure
  cause: test
  when: [" FAIL ", " TIMEOUT ", " ERROR "]
  match: '^\d+/\d+ \S.{0,200} (?:FAIL|TIMEOUT|ERROR) +[\d.]+s'
  hint: Rerun with meson test --print-errorlogs NAME; for a time-out, raise --timeout-multiplier.
  example: "2/3 tiny:sum    FAIL     0.01s   exit status 1"
- kind: test-failure
  cause: test
  when: ["--- FAIL: "]
  match: '^--- FAIL: '
  hint: Rerun with go test -run NAME -v; skip a test that needs a network.
  example: "--- FAIL: TestSum (0.00s)"
- kind: test-failure
  cause: test
  when: [" stdout ----"]
  match: '^---- \S.* stdout ----'
  then: 'panicked at|^[eE]rror'
  hint: Rerun with cargo test NAME; pass --skip NAME for a test that needs what the crate does not ship.
  example: "---- tests::sum stdout ----"
- kind: test-failure
  cause: test
  when: ["Failed test", "not ok ", "Looks like you planned"]
  match: '^(?:# +Failed test|# Looks like you planned|not ok \d)(?!.*# *(?:TODO|SKIP))'
  hint: Run this test alone with prove -v, or the project's TAP runner.
  example: "#   Failed test 'adds up'"
- kind: test-failure
  cause: test
  when: ["Error:", "Failure:"]
  match: '^(?:\d+\) )(?:Error|Failure):$|Failure:(?:$| test\w)'
  then: '^(?![\w:]+#\S.*:$|test_\w+\()\S'
  example: "  1) Failure:"
- kind: test-failure
  cause: test
  when: ["#test_"]
  match: '^(?:Error: |Failure: )?[\w:]+#test_(?:.*:$|\S*: )'
  then: '\S'
  hint: Run this test alone with -n NAME; skip it if it needs what the build root lacks.
  example: "SumTest#test_adds_up:"
- kind: test-failure
  cause: test
  when: ["Failure/Error:", "<<< FAILURE!", "<<< ERROR!", "Error: test_", "\u25cf ", " failing"]
  match: '^Failure/Error:|(?!.*Tests run:).*<<< (?:FAILURE|ERROR)!|Error: test_\w+\(|● .* › |[1-9]\d* failing$'
  example: "[ERROR] org.example.SumTest.adds  Time elapsed: 0.01 s  <<< FAILURE!"
- kind: test-failure
  cause: test
  fallback: true
  when: ["[FAIL", "[ FAIL", ". FAIL", ".FAIL", ": FAIL"]
  match: '^\[ ?FAIL(?:ED)? ?\] +\S|(?!test \S+ \.\.\. |\w+ \([\w.]+\) )(?i:.*test).*(?:\.\. ?|: )FAIL(?:ED)?$'
  example: "[FAIL] sums add up"
- kind: test-failure
  cause: indirect
  when: ["Dubious, test returned", "... FAILED", "(Failed)", "(SEGFAULT)", "(Timeout)", "No tests were found", "no tests ran"]
  match: '^Dubious|test \S.* \.\.\. FAILED|\d+ - \S+ \(|=* ?no tests ran'
  example: "Dubious, test returned 2 (wstat 512, 0x200)"
