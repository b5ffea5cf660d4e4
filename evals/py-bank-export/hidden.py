import subprocess
import sys
from pathlib import Path

ROWS = 'category,payee,amount\ncar,"Tyres, Ltd","2,000.10"\ncar,Refund,-0.30\nbooks,Stall,7.00\n\n'

for encoding in ["utf-8-sig", "utf-8"]:
    Path("april.csv").write_text(ROWS, encoding=encoding)
    ran = subprocess.run([sys.executable, "spend.py", "april.csv"], capture_output=True, text=True)
    assert ran.stdout == "books: 7.00\ncar: 1999.80\n", ran.stdout + ran.stderr
