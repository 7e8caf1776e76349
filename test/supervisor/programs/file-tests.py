"""Runs Python's own tests of files in work/, and writes how each went to standard output."""
import json
import os
import sys
import unittest

os.makedirs("work/temp")
os.chdir("work")
os.environ["TMPDIR"] = os.path.abspath("temp")
suite = unittest.defaultTestLoader.loadTestsFromNames(["test.test_os", "test.test_shutil", "test.test_tempfile"])
result = unittest.TestResult()
suite.run(result)
failed = {str(test): trace.strip().splitlines()[-1] for test, trace in result.failures + result.errors}
skipped = {str(test): reason for test, reason in result.skipped}
sys.stdout.write("\n" + json.dumps({"ran": result.testsRun, "failed": failed, "skipped": skipped}))
