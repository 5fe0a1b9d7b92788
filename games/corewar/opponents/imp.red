;redcode-94
;name imp
; Copies itself to the next cell, for ever.
        mov.i   #0, 1
