;redcode-94
;name bomber
; Drops a bomb on every fifth cell, far apart at first.
loop    add.ab  #2365, bomb
        mov.i   bomb, @bomb
        jmp     loop
bomb    dat     #0, #0
