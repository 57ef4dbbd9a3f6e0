import contextlib
import io

from berthbook import cli

from .office import Office


class Commands(Office):
    def run_cli(self, *arguments):
        out, self.errors = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(self.errors):
            status = cli.main([self.folder, *arguments])
        return status, out.getvalue().splitlines()

    def test_booked_and_free_nights_make_up_the_month(self):
        for month, row in [("2025-06", "A1,3,27,Tern"), ("2025-07", "A1,1,30,Tern"), ("2025-02", "A1,0,28,")]:
            self.assertEqual(self.run_cli("occupancy", month, "--format", "csv"), (0, ["Berth,Booked,Free,Boats", row]))

    def test_from_spreadsheets_to_a_statement(self):
        self.save("readings", "a1,02/07/2025,00030", "A1,28/06/2025,99990")
        self.save("payments", "c1,03/07/2025,200,c1-202506")
        status, lines = self.run_cli("statement", "c1", "2025-08-01", "--format", "csv")
        self.assertEqual(status, 0)
        self.assertEqual([line.split(",")[-1] for line in lines[1:]], ["160.02", "-39.98", "13.36"])
        self.assertEqual(self.run_cli("ageing", "2025-08-01", "--format", "csv")[1][1:], ["C1,Zoë Marl,13.36,0.00,0.00,0.00,13.36"])

    def test_exit_statuses(self):
        self.assertEqual(self.run_cli("check")[0], 0)
        self.assertEqual(self.run_cli("invoice", "C1", "2025-06")[0], 0)
        self.assertEqual(self.run_cli("invoice", "C1", "2025-01")[0], 1)
        self.assertEqual(self.run_cli("find", "10", "3", "1", "2025-06-29", "2025-06-30")[0], 1)
        self.assertEqual(self.run_cli("invoice", "C1", "2025-06", "--format", "pdf"), (2, []))
        self.assertIn("pdf", self.errors.getvalue())
