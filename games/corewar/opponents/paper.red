;redcode-94
;name paper
; Copies itself all over the core.
        spl     1
        spl     1
first   spl     @0, 1871
        mov.i   }first, >first
        mov.i   {first, <last
last    jmp     @0, 3419
